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
  ['a standby while the upgrade runs', B, { dataDir: 'old' }, running, 'none'],
  ['an upgrade that an election has ended', A, { newDir: 'new' }, elected(running, B), 'discardMade'],
  ['the upgrader after the switch', A, { newDir: 'new' }, switched, 'adoptMade'],
  ['the upgrader once it has adopted the new directory', A, { dataDir: 'new' }, switched, 'none'],
  ['a standby after the switch', B, { dataDir: 'old' }, switched, 'setAside'],
  ['a standby while it copies the new data', B, { oldDir: 'old' }, switched, 'none'],
  ['a standby once the new version is open', B, { dataDir: 'new', oldDir: 'old' }, opened, 'dropKept'],
  ['a standby that was away', B, { dataDir: 'old' }, opened, 'markStale'],
  ['foreign data', B, { dataDir: 'other' }, switched, 'none'],
  ["a standby once the upgrader's volume is lost", C, { oldDir: 'old' }, orphaned, 'switchBack'],
  [
    "a standby that has copied the new data before the upgrader's volume was lost",
    B,
    { dataDir: 'new', oldDir: 'old' },
    orphaned,
    'none',
  ],
  ['an upgrader that has only the old data', A, { oldDir: 'old' }, switched, 'switchBack'],
  ['the old data after switching back', C, { dataDir: 'new', oldDir: 'old' }, back, 'restoreKept'],
  ['the new data after switching back', B, { dataDir: 'new' }, back, 'markStale'],
])('the volume step for %s', (_, me, readSystemIds, record, step) => {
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
])('whether the old programs run for data of the major version %s (case %#)', (major, record, old) => {
  expect(shouldRunOldMajor(14, major, record)).toBe(old);
});
