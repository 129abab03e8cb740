import type { KubeClient } from '../../kube/client';
import type { Command, CommandResult } from '../../lib/api/wire/commands';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import type { ClusterRecord } from '../../lib/api/wire/record';
import type { State } from '../failover/protocol/state';
import type { FeatureParameters, ParameterInput } from '../postgres/config/configuration';
import type { Instance } from '../postgres/instance';
import type { RunningServer } from '../postgres/instance-reconciler';
import type { LogObserver } from '../postgres/logs/server-output';
import type { Environment } from '../runtime/environment';
import type { Events } from '../runtime/events';
import type { Inputs } from '../runtime/inputs';
import type { Log } from '../runtime/log';
import type { Families } from '../runtime/metrics';
import type { HttpReply } from '../runtime/status-server';
import type { ArchivingService } from '../store/archiving-service';

/** Something that the agent does beside running PostgreSQL and failover. The supervisor contains its errors. */
export type AgentFeature = FeatureDefinition<'pod'> | FeatureDefinition<'instance'> | FeatureDefinition<'member'>;

export interface FeatureDefinition<Phase extends keyof PhaseContexts> {
  readonly name: string;
  /** The phase of the agent's start in which the feature is created. */
  readonly phase: Phase;
  create(context: PhaseContexts[Phase]): FeatureHooks | Promise<FeatureHooks>;
  /** A pure function, so that PostgreSQL gets these parameters even while the feature cannot be created. */
  parameters?(input: ParameterInput): FeatureParameters;
  /** Programs to bundle as `<name>.js`, and files of npm packages to copy beside them. Paths start at the repository. */
  readonly bundle?: { readonly programs: Readonly<Record<string, string>>; readonly assets: readonly string[] };
}

export interface PhaseContexts {
  /** From the agent's first moment, before the API server has answered. */
  readonly pod: PodContext;
  /** Once the volume and the inputs have been read. This includes the time as a replica cluster. */
  readonly instance: InstanceContext;
  /** Once the instance takes part in the failover protocol. */
  readonly member: MemberContext;
}

export interface PodContext {
  readonly environment: Environment;
  readonly log: Log;
  getReport(): InstanceReport;
  getInstance(): Instance | undefined;
  getFailover(): FailoverControl | undefined;
  isApiServerReachable(): boolean;
}

export interface InstanceContext extends PodContext {
  readonly instance: Instance;
  readonly client: KubeClient;
  readonly inputs: Inputs;
  readonly events: Events;
  /** The latest configuration. PostgreSQL's files may not have it yet. */
  getConfig(): InstanceConfig;
  getRecord(): ClusterRecord | undefined;
  getLeaseAnnotation(name: string): string | undefined;
  /** The size of the backup that is being restored. */
  getRestoringBytes(): number | undefined;
}

export interface MemberContext extends InstanceContext {
  readonly failover: FailoverControl;
  readonly archiving: ArchivingService;
}

/** What a feature may ask of failover. */
export interface FailoverControl {
  readonly state: State;
  /** Aborts when the pod is asked to end. */
  readonly terminating: AbortSignal;
  command(command: Command): CommandResult;
  /** Lets the protocol stop the server and end the agent. */
  terminate(): void;
  /** Runs work that takes the server away from the protocol. The agent ends afterwards, however the work has ended. */
  runDowntime(work: (controls: DowntimeControls) => Promise<void>): Promise<void>;
}

export interface DowntimeControls {
  checkpoint(): Promise<unknown>;
  /** Stops the protocol for good. */
  retire(): void;
  setWatchdog(at: number | null): void;
}

/** Calls that tell a feature of something, and that nothing waits for. */
export interface Notifications {
  /** The ConfigMap has changed. */
  onConfigChange?(): void;
  /** PostgreSQL's configuration files have been written. */
  onConfigured?(): void;
  /** The instance's role, or the cluster's members, have changed. */
  onRoleChange?(): void;
  onShortageChange?(): void;
}

export interface FeatureHooks extends Notifications, Partial<LogObserver>, Partial<ServerSteps> {
  /** `run` runs while this is defined. A new key aborts the run, waits for it, and starts another. By default it always runs. */
  activeKey?(): string | undefined;
  /** A run that returns is not started again until the key changes. */
  run?(signal: AbortSignal): Promise<void>;
  report?(): Partial<InstanceReport>;
  metrics?(): Families | Promise<Families>;
  /** Handlers of the status port, by path. */
  readonly routes?: Readonly<Record<string, () => Promise<HttpReply>>>;
  /** The agent waits for this before it ends. */
  close?(): Promise<void>;
}

/** Calls that the agent waits for, up to a time limit. */
export interface ServerSteps {
  /** Runs in each round of the instance reconciler, before that reports the configuration as in force. */
  reconcile(server: RunningServer): Promise<void>;
  afterHalt(): Promise<void>;
  beforePromotion(): Promise<void>;
}
