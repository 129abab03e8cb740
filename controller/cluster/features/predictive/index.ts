import { PREDICTIVE_CONDITIONS } from '../../../../lib/api/v1/cluster/predictive';
import type { ClusterFeature } from '../../model/feature';
import { withOrder } from '../../model/status';
import { DATA_VOLUME, getPvcSize, getReachedSize, getStorageBytes, listBoundPvcs } from '../../model/volumes';
import { buildPredictiveConfig } from './config';
import { buildPredictiveEvents, buildPredictiveFindings, scheduleRecheck } from './status';
import { computeGrownSize, computeGrownSizeStatus, isStorageFixed, planGrowth } from './volumes';

/** Grows volumes before they fill up, moves the primary off a suspect disk, and rebuilds a damaged standby. */
export const predictiveFeature: ClusterFeature = {
  name: 'predictive',
  statusFields: ['grownSize', 'forecast', 'suspects', 'scrubbedAt', 'lastMove'],
  conditionTypes: PREDICTIVE_CONDITIONS,
  configOrder: 80,
  setup: () => ({
    steps: ({ observed }) => [
      { name: 'outlook', at: 'after volumes', needs: 'spec', run: () => Promise.resolve(scheduleRecheck(observed)) },
    ],
  }),
  plan({ observed, plan, now }) {
    const size = computeGrownSize(observed, plan.spec.storage, listBoundPvcs(observed, plan.pods).map(getPvcSize));
    const storage = { ...plan.spec.storage, size };
    const grown = { spec: { ...plan.spec, storage }, storageBytes: getStorageBytes(observed, plan.pods, storage) };
    // The agents forecast the data volume alone.
    return { ...grown, growTo: { [DATA_VOLUME.name]: planGrowth(observed, { ...plan, ...grown }, now)?.size } };
  },
  instanceConfig: ({ observed, plan, now, canBuildStatus }) => ({
    ...buildPredictiveConfig(observed, plan, now, canBuildStatus),
    storageFixed: isStorageFixed(observed, plan) || undefined,
  }),
  // A pause withdraws every order. A configuration that is made anew during a pause has no part of this feature.
  pausedConfig: ({ plan }, stored) =>
    stored
      ? { predictive: stored.predictive && { scrubSchedule: stored.predictive.scrubSchedule } }
      : { predictive: undefined, storageFixed: undefined, draining: plan.draining },
  status({ observed, plan, now }) {
    const { status, conditions } = buildPredictiveFindings(observed, plan, now);
    const grown = computeGrownSizeStatus(observed.cluster, plan.spec.storage.size, getReachedSize(observed, plan));
    return { status: { grownSize: grown, ...status }, conditions };
  },
  events: (before, after) => withOrder(170, buildPredictiveEvents(before, after)),
};
