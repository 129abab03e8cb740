import type { Instance } from '../../postgres/instance';
import type { ActiveArchiver } from '../../store/archiving-service';
import type { FailoverControl } from '../../supervisor/feature';
import type { UpgradeContext } from '../../upgrade/context';

export interface UpgradeDependencies extends UpgradeContext {
  readonly instance: Instance;
  readonly failover: FailoverControl;
  readonly backups: ActiveArchiver;
}
