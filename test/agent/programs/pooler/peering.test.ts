import { updatePeering } from '../../../../agent/programs/pooler/peering';
import { MAX_PEER_ID } from '../../../../lib/api/wire/pooler';

const peer = (id: number) => ({ id, host: '127.0.0.1' });

test('a new pooler takes an ID that no other has', () => {
  const odd = Array.from({ length: Math.ceil(MAX_PEER_ID / 2) }, (_, index) => peer(2 * index + 1));
  for (let draws = 0; draws < 20; draws++) expect(updatePeering(undefined, odd).id % 2).toBe(0);
});

test('a pooler keeps its ID, and lists each other pooler once and in order', () => {
  const known = [9, 5, 2, 9, 5].map(peer);
  expect(updatePeering({ id: 5, others: [peer(1)] }, known)).toEqual({ id: 5, others: [peer(2), peer(9)] });
});
