import type { AgentFeature } from '../../supervisor/feature';
import { buildPredictiveMetrics } from './metrics';
import { StorageMonitor } from './storage-monitor';

/** Forecasts when disk space and transaction IDs run out, and looks for signs of a failing disk. */
export const predictiveFeature: AgentFeature = {
  name: 'predictive',
  phase: 'instance',
  async create(context) {
    const monitor = await StorageMonitor.open(context);
    return {
      run: (signal) => monitor.run(signal),
      onLogRecord: (record) => monitor.onLogRecord(record),
      onShortageChange: () => monitor.wake(),
      report: () => ({ predictive: monitor.report }),
      metrics: () => buildPredictiveMetrics(monitor),
    };
  },
};
