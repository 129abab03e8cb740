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
import type { MetricFamilies } from '../runtime/metrics';
import type { HttpReply } from '../runtime/status-server';
import type { ArchivingService } from '../store/archiving-service';

/**
 * Something that the agent does besides running PostgreSQL and failover, such as backups. To add a feature, define it
 * in a folder of `agent/features/` and list it in `agent/programs/features.ts`.
 *
 * An error in a feature never ends the agent. The supervisor logs and reports the error, aborts the feature's `run`,
 * and starts `run` again after a back-off.
 */
export type AgentFeature = FeatureDefinition<'pod'> | FeatureDefinition<'instance'> | FeatureDefinition<'member'>;

/** Describes a feature. The definition holds no state: that belongs to the hooks which `create` returns. */
export interface FeatureDefinition<Phase extends keyof PhaseContexts> {
  /** Identifies the feature in logs, in events and in the report's `failedFeatures`. */
  readonly name: string;
  /** The phase of the agent's start in which the feature is created. It decides which context `create` gets. */
  readonly phase: Phase;
  /**
   * Builds the feature's hooks when its phase begins. If this fails, it is called again after a back-off. After a
   * success it is never called again, so the hooks' state outlives a restart of `run`.
   */
  create(context: PhaseContexts[Phase]): FeatureHooks | Promise<FeatureHooks>;
  /**
   * Returns the feature's PostgreSQL settings and libraries, whenever the configuration files are written. It must be
   * pure, because it is also called before `create` and while `create` fails.
   */
  parameters?(input: ParameterInput): FeatureParameters;
  /**
   * Extra files for the agent's bundle. Each of `programs` is bundled as `<name>.js`, and `assets` are files of npm
   * packages that are copied beside them. Paths are relative to the repository's root.
   */
  readonly bundle?: { readonly programs: Readonly<Record<string, string>>; readonly assets: readonly string[] };
}

/** The phases of the agent's start, in order, each with the context that its features get. */
export interface PhaseContexts {
  /** Begins when the agent starts, before the API server has answered. */
  readonly pod: PodContext;
  /**
   * Begins once the volume, the ConfigMap and the Secret have been read. A replica cluster's instances reach this phase
   * too.
   */
  readonly instance: InstanceContext;
  /** Begins once the instance takes part in the failover protocol. */
  readonly member: MemberContext;
}

/** What every feature gets. */
export interface PodContext {
  /** The pod's names, addresses and folders. */
  readonly environment: Environment;
  /** The agent's log. */
  readonly log: Log;
  /** Returns the instance's current report, as the status port serves it. */
  getReport(): InstanceReport;
  /** Returns the local PostgreSQL, or undefined before the `instance` phase. */
  getInstance(): Instance | undefined;
  /** Returns the failover protocol, or undefined before the `member` phase. */
  getFailover(): FailoverControl | undefined;
  /** Whether the agent's watch has been connected to the API server in the last few seconds. */
  isApiServerReachable(): boolean;
}

/** What the features of the `instance` and `member` phases get. */
export interface InstanceContext extends PodContext {
  /** The local PostgreSQL. Its server may be stopped at any time. */
  readonly instance: Instance;
  /** The client for the Kubernetes API. */
  readonly client: KubeClient;
  /** Watches further objects in the cluster's namespace. */
  readonly inputs: Inputs;
  /** Records events on the PostgreSQLCluster. */
  readonly events: Events;
  /** Returns the latest configuration. PostgreSQL's files may not have it yet. */
  getConfig(): InstanceConfig;
  /** Returns the cluster record, which names the members and the primary, if it is known. */
  getRecord(): ClusterRecord | undefined;
  /** Returns an annotation of the cluster's Lease, as it was last seen. */
  getLeaseAnnotation(name: string): string | undefined;
  /** Returns the size of the backup that is being restored, if a restore is running. */
  getRestoringBytes(): number | undefined;
}

/** What the features of the `member` phase get. */
export interface MemberContext extends InstanceContext {
  /** The running failover protocol. */
  readonly failover: FailoverControl;
  /** Lets features use WAL archiving without importing the backup feature. */
  readonly archiving: ArchivingService;
}

/** What a feature may read from the failover protocol, and ask of it. */
export interface FailoverControl {
  /** The protocol's current state. */
  readonly state: State;
  /** Aborts when the pod is asked to end. */
  readonly terminating: AbortSignal;
  /** Passes a command, such as a switchover, to the protocol, and returns the protocol's answer. */
  command(command: Command): CommandResult;
  /** Lets the protocol stop the server and end the agent. */
  terminate(): void;
  /**
   * Runs work that takes the server away from the protocol, such as an upgrade. The agent ends afterwards, whether the
   * work has succeeded or failed.
   */
  runDowntime(work: (controls: DowntimeControls) => Promise<void>): Promise<void>;
}

/** What the work of `runDowntime` may do. */
export interface DowntimeControls {
  /** Runs checkpoints, so that the shutdown which follows is short. */
  checkpoint(): Promise<unknown>;
  /** Stops the failover protocol for the rest of this process's life. */
  retire(): void;
  /** Sets when the watchdog stops PostgreSQL, by `performance.now()`. Null disarms the watchdog. */
  setWatchdog(at: number | null): void;
}

/**
 * Hooks that tell a feature of a change. They are called synchronously, so slow work belongs in `run`. A hook that
 * throws is called again after a few seconds.
 */
export interface Notifications {
  /** Is called when the instance's ConfigMap has changed. */
  onConfigChange?(): void;
  /** Is called after PostgreSQL's configuration files have been rewritten. */
  onConfigured?(): void;
  /** Is called when the instance's role, or the cluster's members, have changed. */
  onRoleChange?(): void;
  /** Is called when a volume has become short of space, or has enough again. */
  onShortageChange?(): void;
}

/** What `create` returns. Every hook is optional. `LogObserver` adds the hooks for PostgreSQL's log. */
export interface FeatureHooks extends Notifications, Partial<LogObserver>, Partial<ServerSteps> {
  /**
   * Says when `run` is active: it runs while the key is defined. A new key aborts the run, waits for its end, and
   * starts another run. The key is polled every second, so this must be cheap. Without this hook, `run` is always
   * active.
   */
  activeKey?(): string | undefined;
  /**
   * Does the feature's background work until the signal aborts. A run that throws is restarted after a back-off. A run
   * that returns is not started again until the key changes. An error in another hook does not abort it.
   */
  run?(signal: AbortSignal): Promise<void>;
  /**
   * Returns the feature's fields of the instance report. It is called often, so it must only read what is in memory.
   * While the feature fails, its last good result is used.
   */
  report?(): Partial<InstanceReport>;
  /** Returns the feature's metrics for one scrape. */
  metrics?(): MetricFamilies | Promise<MetricFamilies>;
  /** Handlers for HTTP requests on the status port, by path. */
  readonly routes?: Readonly<Record<string, () => Promise<HttpReply>>>;
  /**
   * Cleans up when the agent ends. The agent aborts `run` without waiting for it, but waits for this hook up to a time
   * limit.
   */
  close?(): Promise<void>;
}

/**
 * Hooks that the agent waits for, one feature after another. A failed hook does not stop the step. Only `reconcile` has
 * a time limit.
 */
export interface ServerSteps {
  /**
   * Runs in each round of the instance reconciler while the server accepts connections, before the configuration is
   * reported as in force.
   */
  reconcile(server: RunningServer): Promise<void>;
  /** Runs after each `halt` operation of the protocol. A standby's server may still be running then. */
  afterHalt(): Promise<void>;
  /** Runs before the server is promoted. Failover waits for this hook, so it must be quick. */
  beforePromotion(): Promise<void>;
}
