import { DatabaseError } from 'pg';
import type { AccessProblem } from '../../../lib/api/wire/access';
import { Refusal } from '../../postgres/sql/superuser-session';

/** The server is starting or stopping, which says nothing of the spec. */
const OPERATOR_INTERVENTION = /^57/;

const MOST_PROBLEMS = 16;
const LONGEST_MESSAGE = 500;

/** Collects what fails in one pass, so that no failure holds up the rest. */
export class Problems {
  readonly found: AccessProblem[] = [];

  /** @throws only if the server has gone. */
  async attempt(reason: string, subject: string, work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const answered = error instanceof DatabaseError && !OPERATOR_INTERVENTION.test(error.code ?? '');
      if (!answered && !(error instanceof Refusal)) throw error;
      const message = `${subject}: ${answered ? `PostgreSQL says: ${error.message}.` : error.message}`;
      if (this.found.length < MOST_PROBLEMS) this.found.push({ reason, message: message.slice(0, LONGEST_MESSAGE) });
    }
  }
}
