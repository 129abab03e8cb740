import { chooseRejoinMethod } from '../../../../agent/failover/protocol/following';
import type { VolumeData } from '../../../../agent/failover/protocol/io';
import type { LeaderWal } from '../../../../agent/failover/protocol/messages';

const source: LeaderWal = {
  systemId: 'ours',
  history: [
    { timeline: 1, fork: 0 },
    { timeline: 3, fork: 50 },
  ],
  position: 100,
  oldest: 20,
  progress: {},
};

function at(timeline: number, lsn: number): VolumeData {
  return { kind: 'present', systemId: 'ours', position: { timeline, lsn }, warm: false };
}

test.each<[string, string, VolumeData, number]>([
  ['has no data', 'copy', { kind: 'none' }, 0],
  ["is on the leader's timeline", 'follow', at(3, 70), 0],
  ['ends before the fork', 'follow', at(1, 49), 0],
  ['ends at the fork', 'follow', at(1, 50), 0],
  ['ends past the fork', 'rewind', at(1, 51), 0],
  ['is on an abandoned timeline', 'rewind', at(2, 40), 0],
  ['is on a later timeline', 'rewind', at(4, 70), 0],
  ['has failed to rewind twice', 'rewind', at(1, 51), 2],
  ['has failed to rewind three times', 'copy', at(1, 51), 3],
  ['needs the oldest WAL that is left', 'follow', at(1, 20), 0],
  ['needs WAL that is gone', 'copy', at(1, 19), 0],
])('a member that %s must %s', (_, way, data, failedRewinds) => {
  expect(chooseRejoinMethod(data, source, failedRewinds).kind).toBe(way);
});
