import type { Parameters } from '../../postgres/config/settings';
import type { AgentFeature } from '../../supervisor/feature';
import { Backups } from './backups';
import { backupMetrics } from './metrics';

/**
 * With no command, PostgreSQL marks each finished WAL file `.ready` and keeps it until the mark says `.done`. The agent
 * sends the files and moves the marks, since only it knows who is the primary and what the standbys hold. `always`
 * makes a standby keep them too, for the day that it takes over.
 */
function archiveParameters(archiving: boolean): Parameters {
  // The mode changes only with a restart, and until then no WAL may pile up.
  return archiving ? { archive_mode: 'always', archive_command: '' } : { archive_mode: 'off', archive_command: 'true' };
}

/** Archives WAL and takes backups. */
export const backupFeature: AgentFeature = {
  name: 'backup',
  phase: 'member',
  parameters: ({ config }) => ({ overrides: archiveParameters(config.backup !== undefined) }),
  create(context) {
    const backups = new Backups(context);
    return {
      activeKey: () => backups.activeKey(),
      run: (signal) => backups.run(signal),
      report: () => ({ backup: backups.report() }),
      metrics() {
        const { backup } = context.instance.configuration.config;
        return backup ? backupMetrics(backup, backups) : {};
      },
    };
  },
};
