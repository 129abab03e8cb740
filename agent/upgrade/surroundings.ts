import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import type { ClusterRecord } from '../../lib/api/wire/record';
import type { Backups } from '../backup/backups';
import type { Host } from '../host';
import type { Log } from '../log';
import type { Database } from '../postgres/database';
import type { Volume } from '../volume';
import type { Watchdog } from '../watchdog';
import type { AmendRecord } from './amend-record';
import type { DataFolders } from './data-folders';
import type { OldPrograms } from './old-programs';

export type UpgradeEvent = 'UpgradeStarted' | 'UpgradeSwitched' | 'UpgradeRolledBack';

/** What there is from the start of the agent, before it has chosen which PostgreSQL to run. */
export interface Site {
  /** This member's id. */
  readonly me: string;
  readonly volume: Volume;
  readonly folders: DataFolders;
  readonly old: OldPrograms | undefined;
  readonly amend: AmendRecord;
  readonly log: Log;
  config(): InstanceConfig;
  /** As the watch last showed it. */
  record(): ClusterRecord | undefined;
  event(reason: UpgradeEvent, message: string): void;
}

export interface Surroundings extends Site {
  readonly database: Database;
  readonly host: Pick<Host, 'state' | 'retire'>;
  readonly watchdog: Pick<Watchdog, 'set'>;
  readonly backups: Pick<Backups, 'backUpNow' | 'archiveAll'>;
  /** Lets the protocol stop the server and end the agent. The container's next start sees to the volume. */
  restart(): void;
  /** The same once the protocol is retired. */
  exit(): void;
}
