import { ConfigMap } from '../../../kube/resources';
import { parseWalSize } from '../../../lib/api/schema/quantity';
import { parseDuration } from '../../../lib/api/schema/time';
import {
  INSTANCE_CONFIG_KEY,
  type InstanceConfig,
  instanceConfigName,
  instanceConfigSchema,
} from '../../../lib/api/wire/instance-config';
import { ReconcileError } from '../../runtime';
import { accessConfigOf } from '../features/access/config';
import { advisorConfigOf } from '../features/advisor';
import { predictiveConfigOf } from '../features/predictive/config';
import { isStorageFixed } from '../features/predictive/volumes';
import { childMetadata, type ClusterKey } from '../model/names';
import type { Observed } from '../model/observed';
import type { Run } from '../model/run';
import type { Plan } from './plan';
import { restartRequest } from './rollout/decide';
import { announceRestart } from './rollout/reconcile';

/** A spec may name sizes above 8 PiB, which agents do not read as whole numbers. To them, that much means no limit. */
const safeInteger = (bytes: number): number => Math.min(bytes, Number.MAX_SAFE_INTEGER);

export function buildInstanceConfig(plan: Plan): InstanceConfig {
  const { spec } = plan;
  const { synchronousReplication, autoFailover, maxLag, failoverTimeout } = spec.highAvailability;
  return {
    format: 1,
    clusterUid: plan.uid,
    generation: plan.generation,
    instances: plan.instances,
    declaredInstances: plan.instances > spec.instances ? spec.instances : undefined,
    pods: plan.pods,
    draining: plan.draining,
    synchronous: synchronousReplication,
    // A lone instance loses no commit, and a replica that was added to it must not change that.
    autoFailover: autoFailover && !plan.loneWithReplicas,
    // Agents read `howdah pause` from the Lease themselves, so that `howdah resume` works with the controller down.
    paused: spec.paused || plan.keepsPrimary,
    hibernation: plan.keepsPrimary || undefined,
    maxLagBytes: safeInteger(parseWalSize(maxLag)),
    failoverTimeoutMs: parseDuration(failoverTimeout),
    port: spec.networking.port,
    requireTls: spec.networking.ssl,
    storageBytes: safeInteger(plan.storageBytes),
    parameters: spec.parameters,
    audit: plan.audit,
    advisor: advisorConfigOf(plan),
    access: accessConfigOf(spec),
    exporter: plan.exporterImage === undefined ? undefined : true,
    logLevel: spec.monitoring.logLevel,
    backup: plan.backup,
    source: plan.source,
    upgrade: plan.upgrade?.order,
  };
}

export function buildInstanceConfigMap(cluster: ClusterKey, config: InstanceConfig): ConfigMap {
  return {
    metadata: childMetadata(cluster, instanceConfigName(cluster.name)),
    data: { [INSTANCE_CONFIG_KEY]: JSON.stringify(config, null, 2) },
  };
}

/** `undefined` when it is missing or damaged. */
export function readInstanceConfig(configMap: ConfigMap | undefined): InstanceConfig | undefined {
  try {
    return instanceConfigSchema.safeParse(JSON.parse(configMap?.data?.[INSTANCE_CONFIG_KEY] ?? 'null')).data;
  } catch {
    return undefined;
  }
}

/** What Kubernetes lets a ConfigMap hold. */
const MOST_BYTES = 2 ** 20;

export interface SizedConfig {
  readonly config: InstanceConfig;
  /** Why the spec's parameters are not in it. */
  readonly refusal?: string;
}

/**
 * A configuration that fits its ConfigMap. Only `parameters` have no bound in the schema. If they are too large the
 * earlier ones stay, so that agents still learn of every other change, such as a drain.
 */
export function withinSizeLimit(config: InstanceConfig, earlier?: Pick<InstanceConfig, 'parameters'>): SizedConfig {
  if (Buffer.byteLength(JSON.stringify(config, null, 2)) <= MOST_BYTES) return { config };
  const [longest] = Object.entries(config.parameters).sort(([, a], [, b]) => b.length - a.length);
  return {
    config: { ...config, parameters: earlier?.parameters ?? {} },
    refusal:
      "spec.parameters do not fit in the instances' ConfigMap of 1 MiB, so the earlier ones stay in force. " +
      `Shorten them, starting with ${longest?.[0]}.`,
  };
}

export async function reconcileInstanceConfig(run: Run, plan: Plan, observed: Observed): Promise<void> {
  const restart = restartRequest(observed, plan, new Date());
  const storageFixed = isStorageFixed(observed, plan) || undefined;
  const config = {
    ...buildInstanceConfig(plan),
    ...predictiveConfigOf(observed, plan, new Date()),
    storageFixed,
    restart,
  };
  const earlier = readInstanceConfig(observed.configMap);
  const { config: sized, refusal } = withinSizeLimit(config, earlier);
  await run.children.apply(ConfigMap, buildInstanceConfigMap(plan, sized));
  announceRestart(run, earlier?.restart, restart);
  if (refusal) throw new ReconcileError('ConfigurationRefused', refusal, { terminal: true });
}

/** A paused cluster learns of the pause, and of requests for a backup. The rest of its configuration stays. */
export async function passOnPause(run: Run, plan: Plan): Promise<void> {
  const key = { name: instanceConfigName(plan.name), namespace: plan.namespace };
  await run.children.update(ConfigMap, key, (existing) => {
    const config = readInstanceConfig(existing) ?? buildInstanceConfig(plan);
    const backup = config.backup && { ...config.backup, requests: plan.backup?.requests ?? [] };
    const paused = plan.spec.paused || config.hibernation === true;
    const predictive = config.predictive && { scrubSchedule: config.predictive.scrubSchedule };
    return buildInstanceConfigMap(plan, { ...config, paused, restart: undefined, predictive, backup });
  });
}
