import type { Pod } from '../../kube/resources';

const ORDINARY_WAITS = ['ContainerCreating', 'PodInitializing'];

export interface PodObstacle {
  readonly reason: string;
  readonly message: string;
  /** False if one more start of the container may cure it. */
  readonly lasting: boolean;
}

/** Why a pod does not run. */
export function obstacleOf({ metadata, status }: Pod): PodObstacle | undefined {
  const { conditions, initContainerStatuses = [], containerStatuses = [] } = status ?? {};
  const scheduled = conditions?.find(({ type }) => type === 'PodScheduled');
  if (scheduled?.status === 'False') {
    const message = `${metadata.name} is not scheduled: ${scheduled.message}`;
    return { reason: 'Unschedulable', message, lasting: true };
  }
  for (const { state, restartCount } of [...initContainerStatuses, ...containerStatuses]) {
    const { reason, message = reason } = state?.waiting ?? {};
    if (!reason || ORDINARY_WAITS.includes(reason)) continue;
    const lasting = reason !== 'CrashLoopBackOff' || restartCount >= 3;
    return { reason, message: `${metadata.name} cannot run (${message}). See its logs.`, lasting };
  }
  return undefined;
}
