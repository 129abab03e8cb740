import type { AccessConfig, AccessProblem, AccessReport } from '../../../lib/api/wire/access';
import type { LoginInUse } from '../../../lib/api/wire/logins';
import { Session } from '../../postgres/session';
import { maintenanceOptions } from '../../postgres/superuser-options';
import type { Server } from '../../postgres/superuser-session';
import { keepContents } from './database-objects';
import { keepDatabases, readDatabaseIds } from './databases';
import { Problems } from './problems';
import { Roles } from './roles';

/** Looking inside costs a connection to each database, so without a cause it is done this seldom. */
const SWEEP_MS = 60_000;
const RETRY_MS = 10_000;

export interface WantedAccess {
  readonly generation: number;
  readonly config: AccessConfig;
  readonly logins: readonly LoginInUse[];
}

/** Brings one server to the declared roles and databases. Each pass starts from what it finds. */
export class AccessPass {
  private readonly session: Session;
  private readonly roles: Roles;
  private swept: { of: string; dueAt: number; problems: AccessProblem[] } | undefined;

  constructor(private readonly server: Server) {
    this.session = new Session(() => ({ ...server.address(), options: maintenanceOptions(server.major) }));
    this.roles = new Roles(this.session);
  }

  /** A standby only tells which logins have reached it. */
  async run({ generation, config, logins }: WantedAccess, signal: AbortSignal): Promise<AccessReport> {
    const { session, roles } = this;
    const { standby } = await session.row<{ standby: boolean }>('select pg_is_in_recovery() as standby', signal);
    if (standby) {
      this.swept = undefined;
      return { logins: await roles.working(config, logins, signal), problems: [] };
    }
    const problems = new Problems();
    await roles.keep(config, logins, problems, signal);
    const changed = await keepDatabases(session, config, problems, signal);
    const of = JSON.stringify([config, logins.map(({ id }) => id)]);
    if (changed || this.swept?.of !== of || performance.now() >= this.swept.dueAt) {
      const inside = new Problems();
      this.swept = undefined;
      await keepContents(this.server, session, config, inside, signal);
      const dueAt = performance.now() + (inside.found.length > 0 ? RETRY_MS : SWEEP_MS);
      this.swept = { of, dueAt, problems: inside.found };
    }
    const working = await roles.working(config, logins, signal);
    const databases = await readDatabaseIds(session, config, signal);
    return { logins: working, generation, databases, problems: [...problems.found, ...this.swept.problems] };
  }

  close(): void {
    this.session.close();
  }
}
