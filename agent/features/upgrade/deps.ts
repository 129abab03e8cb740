import type { Site } from '../../upgrade/site';
import type { ActiveArchiver } from '../../store/archiving-service';
import type { FailoverControl } from '../../supervisor/feature';
import type { Instance } from '../../postgres/instance';

export interface UpgradeDependencies extends Site {
  readonly instance: Instance;
  readonly failover: FailoverControl;
  readonly backups: ActiveArchiver;
}
