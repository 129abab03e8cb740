import { buildPlan, database } from './fixtures';

const MINE = { enabled: true, keySecret: 'mine' };
const encrypted = (encryption?: object) => database({ backup: {}, ...(encryption && { security: { encryption } }) });

test.each<[object | undefined, object | undefined, string[]]>([
  [MINE, undefined, ['BackupKeyUnnamed']],
  [MINE, { enabled: true }, ['BackupKeyUnnamed']],
  [MINE, { keySecret: 'mine' }, []],
  [MINE, { keySecret: 'other' }, ['BackupsOff']],
  [MINE, { ...MINE, keySecret: 'other' }, ['BackupsOff']],
  [{ enabled: true }, undefined, []],
  [{ enabled: true }, MINE, ['BackupsOff']],
  [{ ...MINE, keySecret: 'db.backup-key' }, undefined, []],
  [undefined, MINE, []],
])('encryption from %j to %j warns of %j', (before, after, codes) => {
  const { resources } = buildPlan([encrypted(before)], [encrypted(after)]);
  expect(resources.flatMap(({ warnings }) => warnings.map(({ code }) => code))).toEqual(codes);
});

test('deleting the section says that backups are no longer encrypted, and which Secret must be kept', () => {
  const said = JSON.stringify(buildPlan([encrypted(MINE)], [encrypted()]).resources);
  expect(said).toMatch(/New backups and WAL are not encrypted.*Keep the Secret mine/);
});
