import type { InstanceConfig } from '../../../lib/api/wire/instance-config';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Host } from '../../failover/runner';
import type { Watchdog } from '../../failover/watchdog';
import type { Database } from '../../postgres/database';
import type { Volume } from '../../postgres/volume';
import type { Log } from '../../runtime/log';
import type { AmendRecord } from '../../upgrade/amend-record';
import type { DataFolders } from '../../upgrade/data-folders';
import type { OldPrograms } from '../../upgrade/old-programs';
import type { Backups } from '../backup/backups';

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
