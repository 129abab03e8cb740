import { compareQuantities, largestQuantity } from '../../lib/api/schema/quantity';
import type { Cluster, ResolvedClusterSpec } from '../../lib/api/v1/cluster/kind';
import type { Observed } from '../cluster/observed';

const atMost = (size: string, limit: string): string => (compareQuantities(size, limit) > 0 ? limit : size);

/**
 * The size that every volume is to have: the spec's, or what one has grown to. The claims tell that while `autoGrow` is
 * set, and the status remembers it. A copy with `autoGrow` starts at the size that its source has grown to.
 *
 * @param reached are the sizes of the volumes that exist.
 */
export function grownSize(
  { cluster, sourceCluster }: Pick<Observed, 'cluster' | 'sourceCluster'>,
  { size, autoGrow }: ResolvedClusterSpec['storage'],
  reached: readonly string[],
): string {
  const inherited = reached.length === 0 && !cluster.status?.storageSize ? sourceCluster?.status?.grownSize : undefined;
  const seen = autoGrow && atMost(largestQuantity(size, inherited, ...reached), autoGrow.maxSize);
  return largestQuantity(size, cluster.status?.grownSize, seen);
}

/**
 * What the status is to remember of that. It forgets once the volumes have reached a size in the spec that is no less.
 *
 * @param provisioned is the last size of the spec that a volume has reached. There is none before the first volume.
 */
export function grownSizeStatus(
  { spec, status }: Cluster,
  planned: string,
  provisioned: string | undefined,
): string | undefined {
  const grown = compareQuantities(planned, spec.storage.size) > 0 ? planned : status?.grownSize;
  return grown && provisioned && compareQuantities(grown, provisioned) > 0 ? grown : undefined;
}
