import type { AgentFeature } from '../../supervisor/feature';
import { openSite, UPGRADE_WARNINGS } from '../../upgrade/site';
import { Upgrades } from './upgrades';

/** Runs major upgrades. Recovery from one is a phase of the start, and no part of this feature. */
export const upgradeFeature: AgentFeature = {
  name: 'upgrade',
  phase: 'member',
  async create(context) {
    const { instance, failover, archiving, client, environment, events, log } = context;
    const site = await openSite(client, environment, {
      volume: instance.volume,
      log,
      config: () => context.getConfig(),
      record: () => context.getRecord(),
      event: events.createRecorder(UPGRADE_WARNINGS),
    });
    const upgrades = new Upgrades({ ...site, instance, failover, backups: archiving });
    return { run: (signal) => upgrades.run(signal), report: () => upgrades.report };
  },
};
