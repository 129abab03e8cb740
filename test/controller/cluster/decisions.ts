// Calls the controller's pure decisions with the real list of features, for use in tests.

import { FEATURES } from '../../../controller/cluster';
import { FeatureHooks } from '../../../controller/cluster/core/feature-hooks';
import { assembleInstanceConfig, collectConfigParts } from '../../../controller/cluster/core/instance-config';
import { buildPlan } from '../../../controller/cluster/core/plan';
import { buildPodTemplate, type Images } from '../../../controller/cluster/core/pod-template';
import { assembleStatefulSet } from '../../../controller/cluster/core/stateful-set';
import { buildStatus, type Findings } from '../../../controller/cluster/core/status';
import { buildEvents } from '../../../controller/cluster/core/status/events';
import { autoscalingFeature } from '../../../controller/cluster/features/autoscaling';
import type { Samples } from '../../../controller/cluster/features/autoscaling/sampler';
import { failoverContactFeature } from '../../../controller/cluster/features/failover-contact';
import type { ClusterFeature, PodTemplate } from '../../../controller/cluster/model/feature';
import type { Observed } from '../../../controller/cluster/model/observed';
import type { Plan } from '../../../controller/cluster/model/plan';
import type { StatusEvent } from '../../../controller/cluster/model/status';
import type { StatefulSet } from '../../../kube/resources';
import type { ClusterStatus } from '../../../lib/api/v1/cluster/kind';
import { type PlatformSettings, platformSettingsSchema } from '../../../lib/api/v1/platform/settings';
import type { InstanceConfig } from '../../../lib/api/wire/instance-config';

export const DECISION_TIME = new Date('2026-06-01T12:00:00Z');

export const PLATFORM = platformSettingsSchema.parse({
  clusterName: 'prod',
  registry: 'r.example.com',
  controllerImage: 'r.example.com/controller:1',
});

/**
 * Makes a feature throw if it returns a status field or a condition that it has not declared. When a feature fails, the
 * core keeps only the declared ones.
 */
function checkDeclarations(feature: ClusterFeature): ClusterFeature {
  return {
    ...feature,
    status(view, result) {
      const part = feature.status?.(view, result) ?? {};
      const declared: readonly string[] = [...(feature.statusFields ?? []), ...(feature.conditionTypes ?? [])];
      const given = [...Object.keys(part.status ?? {}), ...(part.conditions ?? []).map(({ type }) => type)];
      const undeclared = given.filter((name) => !declared.includes(name));
      if (undeclared.length > 0) throw new Error(`The feature ${feature.name} must declare ${undeclared.join(', ')}.`);
      return part;
    },
  };
}

/**
 * Runs a decision with the features' hooks. A feature's error fails the test, whereas the controller would report it
 * and go on.
 */
function withHooks<T>(decide: (hooks: FeatureHooks) => T): T {
  const hooks = new FeatureHooks(FEATURES.map(checkDeclarations));
  const decision = decide(hooks);
  if (hooks.errors[0]) throw hooks.errors[0].error;
  return decision;
}

export function planCluster(observed: Observed, settings: PlatformSettings): Plan {
  const plan = withHooks((hooks) => buildPlan(observed, settings, hooks, DECISION_TIME));
  origins.set(plan, observed);
  return plan;
}

const origins = new WeakMap<Plan, Observed>();

/** Builds the instance configuration. The plan must come from `planCluster`. */
export function buildInstanceConfig(plan: Plan): InstanceConfig {
  const view = { observed: origins.get(plan)!, plan, settings: PLATFORM, now: DECISION_TIME };
  return withHooks((hooks) => assembleInstanceConfig(view, collectConfigParts(view, hooks)));
}

export function buildInstanceTemplate(plan: Plan, images: Images = PLATFORM): PodTemplate {
  return withHooks((hooks) => buildPodTemplate(plan, images, hooks));
}

export function buildStatefulSet(plan: Plan, images: Images): StatefulSet {
  return assembleStatefulSet(plan, buildInstanceTemplate(plan, images), undefined);
}

/** The findings of a run, both those of the core and those of the features that poll. */
export type GivenFindings = Findings & { readonly samples?: Samples; readonly cutOff?: readonly string[] };

export function clusterStatus(
  observed: Observed,
  plan: Plan,
  { samples, cutOff, ...findings }: GivenFindings,
  now: Date,
): ClusterStatus {
  return withHooks((hooks) => {
    Object.assign(hooks.getResult(autoscalingFeature), { samples });
    Object.assign(hooks.getResult(failoverContactFeature), { cutOff });
    return buildStatus({ observed, plan, settings: PLATFORM, now }, findings, hooks);
  });
}

export function transitions(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  return withHooks((hooks) => buildEvents(before, after, hooks));
}
