import type { AgentFeature } from '../../supervisor/feature';
import { openUpgradeContext, UPGRADE_WARNINGS } from '../../upgrade/context';
import { Upgrader } from './upgrader';

/** Runs major upgrades. Recovery from an upgrade is a phase of the agent's start, and lives in `agent/upgrade/`. */
export const upgradeFeature: AgentFeature = {
  name: 'upgrade',
  phase: 'member',
  async create(context) {
    const { instance, failover, archiving, client, environment, events, log } = context;
    const upgradeContext = await openUpgradeContext(client, environment, {
      volume: instance.volume,
      log,
      config: () => context.getConfig(),
      record: () => context.getRecord(),
      recordEvent: events.createRecorder(UPGRADE_WARNINGS),
    });
    const upgrader = new Upgrader({ ...upgradeContext, instance, failover, backups: archiving });
    return { run: (signal) => upgrader.run(signal), report: () => upgrader.report };
  },
};
