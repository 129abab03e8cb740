import { Lease } from '../../kube/resources';
import { RECORD_ANNOTATION } from '../../lib/api/wire/record';
import { client } from './client';
import type { Database } from './database';
import { eventually } from './eventually';

export const DEFAULT_FAILOVER_TIMEOUT_MS = 4000;

/**
 * Resets the failover timeout to its default, after repeated failures have lengthened it. This drops `timeoutFactor`
 * from the record, as an agent of the first release does, and the primary then returns to the spec's timeout.
 */
export async function resetFailoverTimeout(db: Database): Promise<void> {
  await eventually(async () => {
    const { metadata } = (await client.get(Lease, db.key))!;
    const { timeoutFactor, ...record } = JSON.parse(metadata.annotations![RECORD_ANNOTATION]!);
    if (timeoutFactor !== undefined) {
      const annotations = { [RECORD_ANNOTATION]: JSON.stringify(record) };
      await client.patch(Lease, db.key, { metadata: { resourceVersion: metadata.resourceVersion, annotations } });
    }
    if (record.failoverTimeoutMs > DEFAULT_FAILOVER_TIMEOUT_MS) {
      throw new Error(`The timeout is still ${record.failoverTimeoutMs} ms.`);
    }
  });
}
