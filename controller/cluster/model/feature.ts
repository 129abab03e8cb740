import type { ObjectKey, Resource } from '../../../kube/objects';
import type { Lease, PersistentVolumeClaim, Pod, PodSpec, ServicePort } from '../../../kube/resources';
import type { InstanceView } from '../../../lib/api/derive/instances';
import type { Cluster, ClusterStatus, ResolvedClusterSpec } from '../../../lib/api/v1/cluster/kind';
import type { PlatformSettings } from '../../../lib/api/v1/platform/settings';
import type { InstanceConfig } from '../../../lib/api/wire/instance-config';
import type { Cache, Concern, ConditionState, Controller, Failure, Index, Manager, Observation } from '../../runtime';
import type { Observed } from './observed';
import type { Plan } from './plan';
import type { Run } from './run';
import type { ChangeFindings, StatusEvent } from './status';

/**
 * One optional part of a database, such as its pooler. To add one, write a folder in `features/` and name it in the
 * list in `cluster/index.ts`. The advisor is the smallest example.
 *
 * The hooks here are pure, and the core calls them in the order of that list. Whatever reads a cache or writes to the
 * API server comes from `setup`. A hook that throws is reported in `ReconciliationFailed` and is tried again.
 *
 * @typeParam Result What the feature's steps and `poll` find out in one run, for its `status`.
 */
export interface ClusterFeature<Result extends object = object> {
  readonly name: string;
  /** The status fields that the `status` hook sets. They keep their earlier values if that hook throws. */
  readonly statusFields?: readonly (keyof ClusterStatus)[];
  /** The conditions that the `status` hook sets. They too are kept if that hook throws. */
  readonly conditionTypes?: readonly string[];
  /** The kinds of children that the feature's steps write, beyond those of the core. */
  readonly owns?: readonly Resource[];
  /**
   * Where the feature's keys go in `instance.json`: lowest first, by default last. A change rewrites every ConfigMap.
   */
  readonly configOrder?: number;

  /** Asks for caches and watches, once, as the controller starts. */
  setup?(context: SetupContext): FeatureRuntime<Result>;
  /** Returns the feature's part of the plan. `view.plan` holds the parts of the core and of the earlier features. */
  plan?(view: View): Partial<Plan>;
  /** Adds to the instances' pods. Any change of the result restarts them. */
  podTemplate?(template: PodTemplate, plan: Plan): PodTemplate;
  /** Returns the ports that the feature adds to the headless Service. They must depend on the spec alone. */
  headlessPorts?(spec: ResolvedClusterSpec): ServicePort[];
  /** Returns the feature's part of `instance.json`. */
  instanceConfig?(view: ConfigView): Partial<InstanceConfig>;
  /** Returns what changes in `instance.json` during a pause. `stored` is undefined if the file has to be recreated. */
  pausedConfig?(view: View, stored: InstanceConfig | undefined): Partial<InstanceConfig>;
  status?(view: StatusView, result: Partial<Result>): StatusPart;
  events?(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[];
}

/** The hooks of a feature that use its caches, its memory or the API server. */
export interface FeatureRuntime<Result extends object = object> {
  /** Adds what the feature's caches hold to an observation. */
  observe?(run: Run, lease: Lease | undefined): Partial<Observed>;
  /** A step writes what it finds out to `result`. */
  steps?(context: StepContext, result: Partial<Result>): Step[];
  /** Returns what the feature has found out in the background. The core calls this just before it builds the status. */
  poll?(view: View): Partial<Result>;
  /** Drops what the feature keeps in memory for a cluster that is gone. */
  forget?(key: ObjectKey): void;
}

export interface ClusterCaches {
  readonly clusters: Cache<Cluster>;
  readonly pods: Cache<Pod>;
  readonly pvcs: Cache<PersistentVolumeClaim>;
  /** Every pod with a cluster's label, by the key of that cluster. */
  readonly podsByCluster: Index<Pod>;
}

export interface SetupContext {
  readonly manager: Manager;
  readonly controller: Controller<Cluster>;
  readonly caches: ClusterCaches;
  readonly settings: PlatformSettings;
}

/** All the inputs of a decision. */
export interface View {
  readonly observed: Observed;
  readonly plan: Plan;
  readonly settings: PlatformSettings;
  readonly now: Date;
}

export interface ConfigView extends View {
  /** Tries the feature's own `status` hook. An order that the status must record may go out only if this is true. */
  readonly canBuildStatus: () => boolean;
}

export interface PodTemplate {
  readonly metadata: Record<'labels' | 'annotations', Record<string, string>>;
  readonly spec: PodSpec;
}

export interface StepContext extends View {
  readonly run: Run;
  /** False if a feature's part of the plan is missing. Only steps that need no more than the spec run then. */
  readonly isPlanComplete: boolean;
  /** The instances' pod template for a plan, with every feature's part. */
  readonly buildTemplate: (plan: Plan) => PodTemplate;
}

/** The core's steps, in the order in which a new cluster needs them. */
export const CORE_STEPS = [
  'instance-config',
  'read-write-service',
  'read-only-service',
  'headless-service',
  'access',
  'stateful-set',
  'disruption-budget',
  'unstarted-pods',
  'volumes',
  'claim-template',
  'rollout',
  'scaled-away-claims',
] as const;

export type CoreStepName = (typeof CORE_STEPS)[number];

/** What a step depends on. Each of the first four inputs includes the inputs before it. */
export type StepInput = 'spec' | 'plan' | 'podTemplate' | 'instanceConfig' | 'headlessPorts';

export interface Step {
  /** The name appears in `ReconciliationFailed` and in metrics. */
  readonly name: string;
  /** A step that is `last` runs on a new observation, after all others. */
  readonly at: `${'before' | 'after'} ${CoreStepName}` | 'last';
  /** The step is skipped while any feature fails to give its part of this input. */
  readonly needs: StepInput;
  /** Whether the step also runs while the cluster is paused, or the caches are full. */
  readonly always?: boolean;
  readonly run: Concern;
}

export interface StatusView extends View {
  readonly instances: readonly InstanceView[];
  readonly primary: InstanceView | undefined;
  /** Why the StatefulSet could not create a pod or a PVC. */
  readonly creationFailure: string | undefined;
  /** Whether a rolling restart is under way. */
  readonly isRollingOut: boolean;
  /** The earlier features that have a change under way, or that failed to say whether they have. */
  readonly busyFeatures: readonly string[];
}

export interface StatusPart {
  readonly status?: Partial<ClusterStatus>;
  readonly conditions?: readonly Observation[];
  /** These failures go into `ReconciliationFailed`. */
  readonly failures?: readonly Failure[];
  /** This change goes into `ChangesPending` or `Progressing`, ahead of the core's changes. */
  readonly change?: ChangeFindings;
  /** This state becomes `Progressing` if nothing else is in progress. */
  readonly progress?: ConditionState;
}
