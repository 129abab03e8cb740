import { decideDrain } from '../../agent/replica-cluster/drain';
import { type Cutover, type DrainRule, simulateCutover } from './standby-drain';

const SEEDS = 500;

const runs = (makeRule: () => DrainRule) =>
  Array.from({ length: SEEDS }, (_, seed) => ({ seed, ...simulateCutover(seed, makeRule) }));
const losesRowsSilently = ({ lostRows = 0, claimsAll }: Cutover): boolean => claimsAll && lostRows > 0;
const givesUpEarly = ({ lostRows = 0, claimsAll, storeLost }: Cutover): boolean =>
  !claimsAll && !storeLost && lostRows > 0;

test('a replica cluster is always promoted, and with every archived row unless its store is gone', () => {
  const all = runs(() => decideDrain);
  expect(all.filter((run) => run.lostRows === undefined || losesRowsSilently(run) || givesUpEarly(run))).toEqual([]);
  expect(all.filter(({ restarts }) => restarts > 0).length).toBeGreaterThan(10);
  expect(all.filter(({ storeLost, claimsAll }) => storeLost && !claimsAll).length).toBeGreaterThan(10);
});

test('rows are lost if a fetch counts as replayed, and if the timeout runs from the start of the promotion', () => {
  const all = runs(() => {
    let waitedMs = 0;
    return ({ goal, fetches, silentMs }) => {
      waitedMs += 500;
      if (silentMs > 0) return waitedMs >= 30_000 ? 'abandoned' : 'wait';
      return fetches.fetched >= goal!.archive!.lastSegment ? 'drained' : 'wait';
    };
  });
  expect(all.some(losesRowsSilently)).toBe(true);
  expect(all.some(givesUpEarly)).toBe(true);
});

test('rows are lost if a request past the last segment counts as having read it', () => {
  const all = runs(() => ({ goal, fetches, replayed, disk }) => {
    const past = goal !== undefined && fetches.requested > goal.archive!.lastSegment;
    return past && replayed >= disk.lsn ? 'drained' : 'wait';
  });
  expect(all.some(losesRowsSilently)).toBe(true);
});
