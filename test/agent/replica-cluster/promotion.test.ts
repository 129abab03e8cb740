import { decidePromotionTurn, type Peer } from '../../../agent/replica-cluster/promotion';

const drained = (lsn: number, timeline = 1): Peer['report'] => ({ state: 'Promoting', drained: { timeline, lsn } });

test.each<[string, string, Peer['report'], boolean, string]>([
  ['it is ahead of the other', 'db-0', drained(90), true, 'lead'],
  ['it is behind the other', 'db-2', drained(110), false, 'wait'],
  ['it is on an earlier timeline', 'db-2', drained(90, 2), false, 'wait'],
  ['it is level with an instance of a lower ordinal', 'db-0', drained(100), false, 'wait'],
  ['it is level with an instance of a higher ordinal', 'db-2', drained(100), true, 'lead'],
  ['the other still gets WAL', 'db-2', { state: 'Draining' }, false, 'wait'],
  ['the other is down', 'db-2', undefined, true, 'wait'],
  ['the other stays down', 'db-2', undefined, false, 'lead'],
  ['the other stays without data', 'db-0', { state: 'Copying' }, false, 'lead'],
])('whether an instance leads the promotion when %s', (_, pod, report, patient, kind) => {
  expect(decidePromotionTurn('db-1', { timeline: 1, lsn: 100 }, [{ pod, report }], patient).kind).toBe(kind);
});
