import type { Parameters } from '../../postgres/settings';
import type { AgentFeature } from '../../supervisor/feature';
import { BackupManager } from './backups';
import { buildBackupMetrics } from './metrics';

/**
 * With no command, PostgreSQL marks each finished WAL file `.ready` and keeps it until the mark says `.done`. The agent
 * sends the files and moves the marks, since only it knows who is the primary and what the standbys hold. `always`
 * makes a standby keep them too, for the day that it takes over.
 */
function buildArchiveParameters(archiving: boolean): Parameters {
  // The mode changes only with a restart, and until then no WAL may pile up.
  return archiving ? { archive_mode: 'always', archive_command: '' } : { archive_mode: 'off', archive_command: 'true' };
}

/** Archives WAL and takes backups. */
export const backupFeature: AgentFeature = {
  name: 'backup',
  phase: 'member',
  parameters: ({ config }) => ({ overrides: buildArchiveParameters(config.backup !== undefined) }),
  create(context) {
    const manager = new BackupManager(context);
    return {
      activeKey: () => manager.activeKey(),
      run: (signal) => manager.run(signal),
      report: () => ({ backup: manager.report() }),
      metrics() {
        const { backup } = context.instance.configuration.config;
        return backup ? buildBackupMetrics(backup, manager) : {};
      },
    };
  },
};
