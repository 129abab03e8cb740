import type { KubeClient } from '../../../kube/client';
import { formatKey, type KubeObject } from '../../../kube/objects';
import { MANAGED_BY, MANAGED_BY_LABEL } from '../../../lib/api/v1/names';
import { type Child, type Fleet, listClusterChildren, listTenantChildren } from '../../fleet/members';

const formatChildId = ({ resource, key }: Child): string => `${resource.kind} ${formatKey(key)}`;

/** The children that a fleet must have, as the API server holds them at one time. */
export class Inventory {
  private constructor(
    private readonly expected: readonly Child[],
    private readonly stored: ReadonlyMap<string, KubeObject>,
  ) {}

  static async take(client: KubeClient, { tenants, clusters }: Fleet): Promise<Inventory> {
    const expected = [
      ...tenants.flatMap(({ metadata }) => listTenantChildren(metadata)),
      ...clusters.flatMap(({ metadata }) => listClusterChildren(metadata)),
    ];
    const stored = new Map<string, KubeObject>();
    for (const resource of new Set(expected.map((child) => child.resource))) {
      for (const object of await client.list(resource, { labelSelector: `${MANAGED_BY_LABEL}=${MANAGED_BY}` })) {
        stored.set(formatChildId({ resource, key: object.metadata }), object);
      }
    }
    return new Inventory(expected, stored);
  }

  get size(): number {
    return this.stored.size;
  }

  /**
   * Throws if a child is missing. It also throws on an unexpected child, which the baseline would not have to create.
   */
  assertComplete(): void {
    const expected = new Set(this.expected.map(formatChildId));
    const missing = [...expected].filter((id) => !this.stored.has(id));
    if (missing.length > 0) throw new Error(`${missing.length} children are missing, such as ${missing[0]}.`);
    const other = [...this.stored.keys()].find((id) => !expected.has(id));
    if (other) throw new Error(`The controller has made ${other}. Add it to test/fleet/members.ts.`);
  }

  /** When the last child was created. The API server stores only whole seconds. */
  get completedAt(): number {
    return [...this.stored.values()].reduce(
      (at, { metadata }) => Math.max(at, Date.parse(metadata.creationTimestamp!)),
      0,
    );
  }

  get(child: Child): KubeObject {
    return this.stored.get(formatChildId(child))!;
  }
}
