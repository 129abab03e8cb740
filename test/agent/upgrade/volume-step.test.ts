import { switchBack } from '../../../agent/upgrade/record-steps';
import { runsOldMajor, type Systems, volumeStep } from '../../../agent/upgrade/volume-step';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import { A, B, C, elected, running, serving, switched } from './fixtures';

const opened = elected(switched, A);
const orphaned = { ...switched, members: switched.members.filter(({ id }) => id !== A) };
const back = switchBack(switched, C, 4000)!;

test.each<[string, string, Partial<Systems>, ClusterRecord, string]>([
  ['an ordinary volume', A, { data: 'old' }, serving, 'none'],
  ['a kill during the checks', A, { data: 'old', made: '' }, serving, 'discardMade'],
  ['a kill while the switch may still land', A, { made: 'new' }, running, 'giveUp'],
  ['a standby meanwhile', B, { data: 'old' }, running, 'none'],
  ['an upgrade that an election has ended', A, { made: 'new' }, elected(running, B), 'discardMade'],
  ['the upgrader after the switch', A, { made: 'new' }, switched, 'adoptMade'],
  ['the same once it has adopted it', A, { data: 'new' }, switched, 'none'],
  ['a standby after the switch', B, { data: 'old' }, switched, 'setAside'],
  ['the same while it copies', B, { kept: 'old' }, switched, 'none'],
  ['the same once the new version is open', B, { data: 'new', kept: 'old' }, opened, 'dropKept'],
  ['a standby that was away', B, { data: 'old' }, opened, 'markStale'],
  ['foreign data', B, { data: 'other' }, switched, 'none'],
  ["a standby once the upgrader's volume is lost", C, { kept: 'old' }, orphaned, 'switchBack'],
  ['one that has copied it before that', B, { data: 'new', kept: 'old' }, orphaned, 'none'],
  ['an upgrader that has only the old data', A, { kept: 'old' }, switched, 'switchBack'],
  ['the old data after the way back', C, { data: 'new', kept: 'old' }, back, 'restoreKept'],
  ['the new data after the way back', B, { data: 'new' }, back, 'markStale'],
])('%s', (_, me, systems, record, step) => {
  expect(volumeStep({ data: undefined, made: undefined, kept: undefined, ...systems }, record, me)).toBe(step);
});

test.each([
  [14, switched, true],
  [15, serving, false],
  [undefined, running, true],
  [undefined, switched, false],
  [undefined, back, true],
  [undefined, undefined, true],
])('the programs for data of %s (case %#)', (major, record, old) => {
  expect(runsOldMajor(14, major, record)).toBe(old);
});
