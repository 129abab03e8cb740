import { PREDICTIVE_CONDITIONS } from '../../../../lib/api/v1/cluster/predictive';
import type { ClusterFeature } from '../../model/feature';
import { withOrder } from '../../model/status';
import { boundClaims, DATA_VOLUME, getStorageBytes, reachedSize, sizeOf } from '../../model/volumes';
import { predictiveConfigOf } from './config';
import { predictiveFindings, predictiveOutcome, predictiveTransitions } from './status';
import { grownSize, grownSizeStatus, isStorageFixed, plannedGrowth } from './volumes';

/** Grows volumes before they fill up, moves the primary off a suspect disk, and rebuilds a damaged standby. */
export const predictiveFeature: ClusterFeature = {
  name: 'predictive',
  statusFields: ['grownSize', 'forecast', 'suspects', 'scrubbedAt', 'lastMove'],
  conditionTypes: PREDICTIVE_CONDITIONS,
  configOrder: 80,
  setup: () => ({
    steps: ({ observed }) => [
      { name: 'outlook', at: 'after volumes', needs: 'spec', run: () => Promise.resolve(predictiveOutcome(observed)) },
    ],
  }),
  plan({ observed, plan, now }) {
    const size = grownSize(observed, plan.spec.storage, boundClaims(observed, plan.pods).map(sizeOf));
    const storage = { ...plan.spec.storage, size };
    const grown = { spec: { ...plan.spec, storage }, storageBytes: getStorageBytes(observed, plan.pods, storage) };
    // The agents forecast the data volume alone.
    return { ...grown, growTo: { [DATA_VOLUME.name]: plannedGrowth(observed, { ...plan, ...grown }, now)?.size } };
  },
  instanceConfig: ({ observed, plan, now, canBuildStatus }) => ({
    ...predictiveConfigOf(observed, plan, now, canBuildStatus),
    storageFixed: isStorageFixed(observed, plan) || undefined,
  }),
  // A pause withdraws every order. A configuration that is made anew during a pause has no part of this feature.
  pausedConfig: ({ plan }, stored) =>
    stored
      ? { predictive: stored.predictive && { scrubSchedule: stored.predictive.scrubSchedule } }
      : { predictive: undefined, storageFixed: undefined, draining: plan.draining },
  status({ observed, plan, now }) {
    const { status, conditions } = predictiveFindings(observed, plan, now);
    const grown = grownSizeStatus(observed.cluster, plan.spec.storage.size, reachedSize(observed, plan));
    return { status: { grownSize: grown, ...status }, conditions };
  },
  events: (before, after) => withOrder(170, predictiveTransitions(before, after)),
};
