import type { KubeClient } from '../../kube/client';
import { microTime, type ObjectKey } from '../../kube/objects';
import { Lease } from '../../kube/resources';
import {
  getMemberPod,
  getServingPrimary,
  isLostRecord,
  type LeaseContent,
  parseLeaseContent,
  RECORD_ANNOTATION,
} from '../../lib/api/wire/record';
import { type StoredLease, UNKNOWN_VERSION } from './protocol/messages';

export function parseStoredLease({ metadata }: Lease): StoredLease {
  return {
    uid: metadata.uid ?? '',
    version: metadata.resourceVersion ?? UNKNOWN_VERSION,
    content: parseLeaseContent(metadata.annotations?.[RECORD_ANNOTATION]),
  };
}

/** Reads and writes the record in the cluster's Lease. */
export class RecordStore {
  constructor(
    private readonly client: KubeClient,
    private readonly key: ObjectKey,
  ) {}

  async read(timeoutMs: number): Promise<StoredLease> {
    const lease = await this.client.get(Lease, this.key, { timeoutMs });
    if (!lease) throw new Error(`The Lease ${this.key.name} is gone; waiting for the controller to make it again.`);
    return parseStoredLease(lease);
  }

  /**
   * Writes only if the Lease is still at the version of `basis`. The new `renewTime` makes the API server assign a new
   * version even if the content is the same.
   */
  async write(basis: StoredLease, content: LeaseContent, timeoutMs: number): Promise<StoredLease> {
    const primary = isLostRecord(content) ? null : getServingPrimary(content);
    const patch = {
      metadata: {
        uid: basis.uid,
        resourceVersion: basis.version,
        annotations: { [RECORD_ANNOTATION]: JSON.stringify(content) },
      },
      spec: { holderIdentity: primary === null ? null : getMemberPod(primary), renewTime: microTime() },
    };
    return parseStoredLease(await this.client.patch(Lease, this.key, patch, { timeoutMs }));
  }
}

/** What the agent reads from its watch of the Lease. */
export interface LeaseView {
  readonly stored: StoredLease;
  readonly annotations: Readonly<Record<string, string | undefined>>;
}

export function parseLeaseView(lease: Lease): LeaseView {
  return { stored: parseStoredLease(lease), annotations: lease.metadata.annotations ?? {} };
}
