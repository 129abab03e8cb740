import { attemptTask } from '../../postgres/instance-reconciler';
import type { AgentFeature } from '../../supervisor/feature';
import { parseDeclaredLimit, SessionMemoryLimit } from './session-limit';

/** Limits the memory of each session. */
export const memoryFeature: AgentFeature = {
  name: 'memory',
  phase: 'instance',
  create({ instance }) {
    const { spec, memoryBytes } = instance.configuration;
    const limit = new SessionMemoryLimit(memoryBytes);
    return {
      async reconcile({ pid, session }) {
        if (pid === undefined) return;
        const { bytes } = parseDeclaredLimit(spec.inForce);
        await attemptTask(instance, "limit the sessions' memory", (signal) => limit.apply(pid, bytes, session, signal));
      },
      report: () => ({ configurationError: parseDeclaredLimit(spec.inForce).error }),
    };
  },
};
