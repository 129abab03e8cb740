import type { AgentFeature } from '../../supervisor/feature';
import { SpaceGuard } from './space-guard';

/** Keeps each volume from filling up. */
export const storageFeature: AgentFeature = {
  name: 'storage',
  phase: 'instance',
  create({ instance, events, environment }) {
    const onSessionsEnded = (message: string): void =>
      events.record('SessionsEnded', `${environment.pod} ${message}`, 'Warning');
    const guards = instance.volumes.all.map((volume) => new SpaceGuard(instance, volume, onSessionsEnded));
    const runAll = async (work: (guard: SpaceGuard) => Promise<void>): Promise<void> => {
      await Promise.all(guards.map(work));
    };
    return {
      run: (signal) => runAll((guard) => guard.run(signal)),
      afterHalt: () => runAll((guard) => guard.afterHalt()),
      beforePromotion: () => runAll((guard) => guard.beforePromotion()),
    };
  },
};
