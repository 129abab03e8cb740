import type { AgentFeature } from '../../supervisor/feature';
import { CollationMonitor } from './monitor';

/** Finds indexes whose collation has changed. */
export const collationsFeature: AgentFeature = {
  name: 'collations',
  phase: 'instance',
  create({ instance }) {
    const monitor = new CollationMonitor(instance);
    return {
      run: (signal) => monitor.run(signal),
      reconcile: (server) => Promise.resolve(server.hasForeignRoles ? undefined : monitor.checkIfDue(server)),
      report: () => ({ collations: monitor.report }),
    };
  },
};
