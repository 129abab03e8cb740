import { switchToOldSystem } from '../../../agent/upgrade/record-steps';
import { decideVolumeStep, shouldRunOldMajor, type SystemIds } from '../../../agent/upgrade/volume-step';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import { A, B, C, elected, running, serving, switched } from './fixtures';

const opened = elected(switched, A);
const orphaned = { ...switched, members: switched.members.filter(({ id }) => id !== A) };
const back = switchToOldSystem(switched, C, 4000)!;

test.each<[string, string, Partial<SystemIds>, ClusterRecord, string]>([
  ['an ordinary volume', A, { dataDir: 'old' }, serving, 'none'],
  ['a kill during the checks', A, { dataDir: 'old', newDir: '' }, serving, 'discardMade'],
  ['a kill while the switch may still land', A, { newDir: 'new' }, running, 'giveUp'],
  ['a standby meanwhile', B, { dataDir: 'old' }, running, 'none'],
  ['an upgrade that an election has ended', A, { newDir: 'new' }, elected(running, B), 'discardMade'],
  ['the upgrader after the switch', A, { newDir: 'new' }, switched, 'adoptMade'],
  ['the same once it has adopted it', A, { dataDir: 'new' }, switched, 'none'],
  ['a standby after the switch', B, { dataDir: 'old' }, switched, 'setAside'],
  ['the same while it copies', B, { oldDir: 'old' }, switched, 'none'],
  ['the same once the new version is open', B, { dataDir: 'new', oldDir: 'old' }, opened, 'dropKept'],
  ['a standby that was away', B, { dataDir: 'old' }, opened, 'markStale'],
  ['foreign data', B, { dataDir: 'other' }, switched, 'none'],
  ["a standby once the upgrader's volume is lost", C, { oldDir: 'old' }, orphaned, 'switchBack'],
  ['one that has copied it before that', B, { dataDir: 'new', oldDir: 'old' }, orphaned, 'none'],
  ['an upgrader that has only the old data', A, { oldDir: 'old' }, switched, 'switchBack'],
  ['the old data after the way back', C, { dataDir: 'new', oldDir: 'old' }, back, 'restoreKept'],
  ['the new data after the way back', B, { dataDir: 'new' }, back, 'markStale'],
])('%s', (_, me, readSystemIds, record, step) => {
  expect(
    decideVolumeStep({ dataDir: undefined, newDir: undefined, oldDir: undefined, ...readSystemIds }, record, me),
  ).toBe(step);
});

test.each([
  [14, switched, true],
  [15, serving, false],
  [undefined, running, true],
  [undefined, switched, false],
  [undefined, back, true],
  [undefined, undefined, true],
])('the programs for data of %s (case %#)', (major, record, old) => {
  expect(shouldRunOldMajor(14, major, record)).toBe(old);
});
