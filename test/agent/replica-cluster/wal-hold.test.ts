import pino from 'pino';
import type { Upstream } from '../../../agent/replica-cluster/upstream';
import { WalHold } from '../../../agent/replica-cluster/wal-hold';
import { reserveWal } from '../../../agent/replica-cluster/wal-reservation';
import { SourceServer } from '../../../agent/sources/source-server';
import { eventually } from '../../support/eventually';
import { useFixtures } from '../sources/fixtures';

const { startSource } = useFixtures();

test('a hold on WAL that is not renewed leaves no slot on the source', async () => {
  const source = await startSource(16);
  const address = { ...source.address(), credentialsSecret: 'source', sslMode: 'disable' as const };
  const server = new SourceServer(address, { password: 'trusted' }, address.host);
  const hold = new WalHold(pino({ enabled: false }));
  await hold.begin({ reserveWal: () => reserveWal(server, 16) } as Upstream);
  const slots = () => source.query('select temporary from pg_replication_slots where restart_lsn is not null');
  expect(await slots()).toEqual([{ temporary: true }]);

  hold.expireIn(3600_000);
  hold.expireWithin(10);
  hold.expireWithin(3600_000);
  await eventually(async () => expect(await slots()).toEqual([]));
  expect(hold.holding).toBe(false);
}, 120_000);
