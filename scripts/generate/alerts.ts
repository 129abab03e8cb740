import { stringify } from 'yaml';
import { DATABASE_ALERTS } from '../../controller/monitoring/database-alerts';
import { PLATFORM_ALERTS } from '../../controller/monitoring/platform-alerts';
import { ruleGroup } from '../../controller/monitoring/rules';
import { COMMAND } from './sources';

/** The controller's alerts as one rule file for every database, for a Prometheus that has no operator. */
export function generateAlerts(): string {
  const groups = [ruleGroup('howdah-databases', DATABASE_ALERTS), ruleGroup('howdah-platform', PLATFORM_ALERTS)];
  return `# Written by \`${COMMAND}\` from controller/monitoring/. Do not edit it.\n${stringify({ groups }, { lineWidth: 0 })}`;
}
