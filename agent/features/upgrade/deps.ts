import type { FailoverRunner } from '../../failover/runner';
import type { Watchdog } from '../../failover/watchdog';
import type { Database } from '../../postgres/database';
import type { Site } from '../../upgrade/site';
import type { Backups } from '../backup/backups';

export interface UpgradeDependencies extends Site {
  readonly database: Database;
  readonly host: Pick<FailoverRunner, 'state' | 'retire'>;
  readonly watchdog: Pick<Watchdog, 'set'>;
  readonly backups: Pick<Backups, 'backUpNow' | 'archiveAll'>;
  /** Lets the protocol stop the server and end the agent. The container's next start sees to the volume. */
  restart(): void;
  /** The same once the protocol is retired. */
  exit(): void;
}
