import { setTimeout as sleep } from 'node:timers/promises';
import { Pod } from '../../kube/resources';
import { POOLER_PORT } from '../../lib/api/wire/pooler';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { describeSandboxOnly } from '../support/sandbox-only';

const SYNC_PERIOD_MS = 10_000;

// A kube-proxy that has just synced sends new connections to a terminating pod's address for a whole period. These
// tests do the same.
describeSandboxOnly('a pod that ends while kube-proxy lags', () => {
  const db = new Database(useNamespace('service-lag'), 'db');

  beforeAll(() => db.create({ instances: 2, pooler: {}, deletionPolicy: 'Delete' }));
  afterAll(() => db.remove());

  async function expectNoRefusal({ metadata, status }: Pod, route: 'pooler' | 'ro', port: number): Promise<void> {
    const query = (): Promise<unknown> => db.query('select 1 as one', route, { host: status!.podIP, port });
    await query();
    const until = performance.now() + SYNC_PERIOD_MS;
    await client.delete(Pod, metadata);
    // The pauses are longer than a client lasts, so the pod is often without any.
    do {
      expect(await query()).toEqual([{ one: 1 }]);
      await sleep(500);
    } while (performance.now() < until);
    await eventually(async () => expect((await client.get(Pod, metadata))?.metadata.uid).not.toBe(metadata.uid));
  }

  test('refuses no client of the pooler', async () => {
    const [pod] = await untilPoolerSettled(db);
    await expectNoRefusal(pod!, 'pooler', POOLER_PORT);
  });

  test('refuses no client of the read-only Service', async () => {
    const { standbys } = await untilHealthy(db);
    await expectNoRefusal(await standbys[0]!.pod(), 'ro', 5432);
  });
});
