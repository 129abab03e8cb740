import type { Plan } from '../../../../../controller/cluster/model/plan';
import type { Secret } from '../../../../../kube/resources';
import type { ClusterSpec } from '../../../../../lib/api/v1/cluster/kind';
import { planCluster } from '../../decisions';
import { observed, settings } from '../../fixtures';

export const DAY_MS = 86_400_000;

export const makePlan = (spec: Partial<ClusterSpec> = {}): Plan => planCluster(observed({ spec }), settings);

/** Returns the Secret as the API server stores it, with `stringData` encoded into `data`. */
export function stored({ metadata = { name: 'any' }, stringData = {} }: Partial<Secret>): Secret {
  const entries = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text).toString('base64')] as const);
  return { metadata, data: Object.fromEntries(entries) };
}
