import { stringify } from 'yaml';
import { buildRuleGroup, PLATFORM_ALERTS } from '../../controller/cluster/features/monitoring/alerts';
import { DATABASE_ALERTS } from '../../controller/cluster/features/monitoring/database-alerts';
import { COMMAND } from './sources';

/** The controller's alerts as one rule file for every database, for a Prometheus that has no operator. */
export function generateAlerts(): string {
  const groups = [
    buildRuleGroup('howdah-databases', DATABASE_ALERTS),
    buildRuleGroup('howdah-platform', PLATFORM_ALERTS),
  ];
  return `# Written by \`${COMMAND}\` from controller/cluster/features/monitoring/. Do not edit it.\n${stringify({ groups }, { lineWidth: 0 })}`;
}
