import type { ConfigMap } from '../../../kube/resources';
import { parseWalSize } from '../../../lib/api/schema/quantity';
import { parseDuration } from '../../../lib/api/schema/time';
import {
  INSTANCE_CONFIG_KEY,
  type InstanceConfig,
  instanceConfigName,
  instanceConfigSchema,
} from '../../../lib/api/wire/instance-config';
import { accessConfigOf } from '../../access/config';
import { advisorConfigOf } from '../../advisor/config';
import type { Plan } from '../decide/plan';
import { childMetadata, type ClusterKey } from '../names';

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
