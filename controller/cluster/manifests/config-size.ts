import type { InstanceConfig } from '../../../lib/api/wire/instance-config';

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
