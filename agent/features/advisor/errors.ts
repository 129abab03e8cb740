import { DatabaseError } from 'pg';
import { getErrorMessage } from '../../../kube/errors';

const SQLSTATE_DESCRIPTIONS: Record<string, string> = {
  '53100': 'the disk is full',
  '53200': 'out of memory',
  '54000': 'a value is too long for an index',
  '55P03': 'it waited too long for another transaction',
  '57P01': 'its session was ended',
  '40P01': 'a deadlock',
  '42P01': 'the table is gone',
  '42703': 'a column is gone',
};

/** Describes an error without revealing data. PostgreSQL's message may quote a value, so only its SQLSTATE is used. */
export function describeErrorSafely(error: unknown): string {
  if (!(error instanceof DatabaseError)) return getErrorMessage(error).replace(/\.$/, '');
  return `${SQLSTATE_DESCRIPTIONS[error.code ?? ''] ?? 'an error'} (SQLSTATE ${error.code})`;
}
