import { type Acknowledgement, checkHistory, checkPointInTime, longestGap } from './history';

const commit = (
  id: number,
  server: string,
  timeline: number,
  sentAt: number,
  acknowledgedAt: number,
): Acknowledgement => ({
  id,
  server,
  timeline,
  sentAt,
  acknowledgedAt,
});

test.each([
  ['a clean failover', [commit(1, 'a', 2, 0, 1), commit(2, 'b', 3, 5, 6)], [1, 2], [], []],
  ['a commit that was never acknowledged', [commit(1, 'a', 2, 0, 1)], [1, 2], [], []],
  ['a late answer of the old primary', [commit(2, 'b', 3, 5, 6), commit(1, 'a', 2, 0, 9)], [1, 2], [], []],
  ['a loss', [commit(1, 'a', 2, 0, 1), commit(2, 'b', 3, 5, 6)], [2], [1], []],
  ['an old primary that goes on', [commit(1, 'b', 3, 5, 6), commit(2, 'a', 2, 7, 8)], [1, 2], [], [2]],
  ['two primaries on one timeline', [commit(1, 'a', 3, 0, 1), commit(2, 'b', 3, 2, 3)], [1, 2], [], [2]],
])('the checker judges %s', (_, history, stored, lost, rivalled) => {
  expect(checkHistory(history, new Set(stored))).toEqual({ lost, rivalled });
});

test('a gap counts from the last acknowledgement before the fault', () => {
  const history = [0, 500, 510, 800, 810].map((time, id) => commit(id, 'a', 2, time, time));
  expect(longestGap(history, 520)).toBe(290);
});

test.each([
  ['all before it and none after', [1], [], []],
  ['also the commit that was under way', [1, 2], [], []],
  ['less than was acknowledged', [], [1], []],
  ['a later commit, acknowledged or not', [1, 2, 3, 4], [], [3, 4]],
])('a restore to a moment that holds %s', (_, stored, missing, early) => {
  const sent = [0, 1000, 2000].map((sentAt, index) => ({
    id: index + 1,
    sentAt,
    acknowledgedAt: sentAt + 500,
    server: 'a',
    timeline: 1,
  }));
  expect(checkPointInTime(sent, new Set(stored), 1200)).toEqual({ missing, early });
});
