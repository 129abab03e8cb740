import { listTailSegments } from '../../../agent/store/wal-listing';

const MIB = 2 ** 20;
const history = [{ timeline: 1, fork: 0 }];
const name = (high: string, low: string): string => `00000001${high.padStart(8, '0')}${low.padStart(8, '0')}`;

test('the tail is as long as a batch, and begins no earlier than the last backup ends', () => {
  const backup = { timeline: 1, stopLsn: 33 * MIB, stopSegment: name('0', '2') };
  expect(listTailSegments(history, backup, name('0', '3'))).toEqual([name('0', '2'), name('0', '3')]);
  expect(listTailSegments(history, backup, name('1', '1'))).toEqual([
    name('0', 'FD'),
    name('0', 'FE'),
    name('0', 'FF'),
    name('1', '0'),
    name('1', '1'),
  ]);
});

test('the tail uses the segment size that the backup implies', () => {
  const backup = { timeline: 1, stopLsn: 129 * MIB, stopSegment: name('0', '2') };
  expect(listTailSegments(history, backup, name('1', '3'))[0]).toBe(name('0', '3F'));
});
