import { AUTOSCALING } from '../../../../lib/api/v1/cluster/autoscaling';
import type { ClusterFeature } from '../../model/feature';
import { withOrder } from '../../model/status';
import { isLoneWithReplicas, markAutoscaledClaims } from './claims';
import { Sampler, type Samples } from './sampler';
import { autoscalingFindings, autoscalingTransitions } from './status';

/** Adds and removes read replicas with the load. Its decision is stored in the status, and the core scales to that. */
export const autoscalingFeature: ClusterFeature<{ samples: Samples }> = {
  name: 'autoscaling',
  statusFields: ['autoscaling'],
  conditionTypes: [AUTOSCALING],
  setup({ manager, controller }) {
    const sampler = new Sampler(manager, (key) => controller.enqueue(key));
    return {
      steps: ({ run, plan, observed }) => [
        {
          name: 'autoscaled-claims',
          at: 'before scaled-away-claims',
          needs: 'spec',
          run: () => markAutoscaledClaims(run, plan, observed),
        },
      ],
      poll: ({ observed, plan }) => ({ samples: sampler.follow(observed, plan) }),
      forget: (key) => sampler.forget(key),
    };
  },
  // A lone instance loses no commit, and a replica that was added to it must not change that.
  instanceConfig: ({ observed, plan }) => (isLoneWithReplicas(observed, plan.pods) ? { autoFailover: false } : {}),
  status({ observed, plan, now, creationFailure, busyFeatures, isRollingOut }, { samples }) {
    const underWay = busyFeatures.includes('upgrade') ? 'upgrade' : isRollingOut ? 'rollout' : undefined;
    const { status, conditions } = autoscalingFindings(observed, plan, { samples, underWay, creationFailure }, now);
    return { status: { autoscaling: status }, conditions };
  },
  events: (before, after) => withOrder(140, autoscalingTransitions(before, after)),
};
