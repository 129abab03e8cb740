import {
  checkRepositoryContents,
  checkRepositoryNames,
  matchesKeyPolicy,
} from '../../../../agent/features/backup/ownership';
import { fingerprint } from '../../../../agent/store/repository';
import { backup, contents, DAY, me, repository } from '../../store/fixtures';

const URL = 's3://bucket/db';
const restored = { lineage: fingerprint('another lease') };
const filled = (day: number, whose = {}, systemId = me.systemId) => {
  const repo = repository(day * DAY, whose);
  return contents(repo, [backup(repo, 'a', day * DAY)], { systemId });
};

test('repository names reveal another owner, even of the same data, and the archive of another tool', () => {
  const copy = repository(DAY, { owner: fingerprint('prod/shop/copy') });
  expect(checkRepositoryNames(URL, { repositories: [copy], foreign: false }, me)?.reason).toBe('ForeignArchive');
  expect(checkRepositoryNames(URL, { repositories: [], foreign: true }, me)?.reason).toBe('ForeignArchive');
  expect(checkRepositoryNames(URL, { repositories: [repository(DAY)], foreign: false }, me)).toBeUndefined();
});

test.each([
  ['nothing', [], undefined],
  ["the cluster's own backups", [filled(1)], undefined],
  ['the backups that the cluster was restored from', [filled(1, restored)], undefined],
  ['the backups that the cluster was restored from, and its own', [filled(1, restored), filled(2)], undefined],
  ['a stanza with no backup', [contents(repository(DAY, restored), [], { systemId: '9' })], undefined],
  ["other data under the cluster's name", [filled(1, restored, '9')], 'system identifier 9'],
  ['the backups of a copy that took over', [filled(1), filled(2, restored)], 'restored copy'],
])('whether a destination is refused that holds %s', (_, all, refusal) => {
  expect(checkRepositoryContents(URL, all, me)?.message).toEqual(refusal && expect.stringContaining(refusal));
});

test.each([
  [true, { encrypted: true, keyRotationMs: 7 * DAY }, 7.9, true],
  [true, { encrypted: true, keyRotationMs: 7 * DAY }, 8, false],
  [true, { encrypted: true }, 999, true],
  [true, { encrypted: false }, 1, false],
  [false, { encrypted: true }, 1, false],
  [false, { encrypted: false, keyRotationMs: DAY }, 999, true],
])(
  'whether a repository from day 1 with encryption %s stays in use under %j on day %d: %s',
  (encrypted, policy, day, expected) => {
    expect(matchesKeyPolicy(repository(DAY, { encrypted }), policy, day * DAY)).toBe(expected);
  },
);

describe('after a major upgrade', () => {
  const archiveAt = (major: number, day: number, systemId: string) => ({ ...filled(day, restored, systemId), major });

  test.each([
    ['the archive that the record names', [archiveAt(14, 1, '9')], ['9'], true],
    ['the archive of other data', [archiveAt(14, 1, '8')], ['9'], false],
    [
      'to a restored cluster, the earlier major before its own',
      [archiveAt(14, 1, '9'), archiveAt(15, 2, me.systemId)],
      [],
      true,
    ],
    [
      'to a restored cluster, other data of its own major',
      [archiveAt(15, 1, '9'), archiveAt(15, 2, me.systemId)],
      [],
      false,
    ],
    [
      'to a cluster that was left behind, the upgraded one',
      [archiveAt(14, 1, me.systemId), archiveAt(15, 2, '9')],
      [],
      false,
    ],
  ])('whether the destination is accepted: %s', (_, all, formerSystemIds, accepted) => {
    expect(checkRepositoryContents(URL, all, { ...me, formerSystemIds }) === undefined).toBe(accepted);
  });
});
