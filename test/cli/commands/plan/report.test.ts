import type { ResourcePlan } from '../../../../cli/commands/plan/compare';
import { formatPlanAsMarkdown, formatPlanAsText } from '../../../../cli/commands/plan/report';
import { buildPlan, database } from './fixtures';

const plan = buildPlan(
  [database(), database({ deletionPolicy: 'Delete' }, { name: 'old' })],
  [database({ version: '17', highAvailability: { synchronousReplication: false } })],
);

test('the text output puts the most severe change first', () => {
  expect(formatPlanAsText(plan)).toBe(`- PostgreSQLCluster billing/old: data deleted
    Its volumes and credentials are deleted, as spec.deletionPolicy is Delete.

~ PostgreSQLCluster billing/db: upgrade with downtime
    spec.version: "16" -> "17". The cluster stops for pg_upgrade. Any unlogged tables are emptied first, by a switchover.
    spec.highAvailability.synchronousReplication: true -> false. It takes effect with no restart.
    Warning: Synchronous replication is turned off, so a failure can lose acknowledged commits.

This change deletes data. Resources: data deleted 1, upgrade with downtime 1, unchanged 0. 1 warning.`);
  expect(formatPlanAsText(buildPlan([database()], [database()]))).toBe('No changes. Resources: unchanged 1.');
});

test('Markdown puts the verdict first', () => {
  expect(formatPlanAsMarkdown(plan).split('\n').slice(0, 8)).toEqual([
    '### howdah plan',
    '',
    '**This change deletes data.** Resources: data deleted 1, upgrade with downtime 1, unchanged 0. 1 warning.',
    '',
    '- Remove `PostgreSQLCluster billing/old`: **data deleted**',
    '  - Its volumes and credentials are deleted, as spec.deletionPolicy is Delete.',
    '- Update `PostgreSQLCluster billing/db`: **upgrade with downtime**',
    '  - **Warning:** Synchronous replication is turned off, so a failure can lose acknowledged commits.',
  ]);
});

test('values are escaped in Markdown', () => {
  const text = '`<b>@team';
  const toMarkdown = (spec: object): string => formatPlanAsMarkdown(buildPlan([database()], [database(spec)]));
  expect(toMarkdown({ parameters: { 'my.note': text } })).toContain('`` "`<b>@team" ``');
  expect(toMarkdown({ version: text })).toContain('\\`\\<b\\>@\u200Bteam');
});

test("Markdown fits into a pull request's comment, and says what it leaves out", () => {
  const markdown = formatPlanAsMarkdown({ ...plan, resources: Array(2000).fill(plan.resources[0]) });
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/The text output has \d+ more/);
});

test('of a long list, the entry that differs is shown', () => {
  const roles = Array.from({ length: 20 }, (_, index) => ({ name: `role${index}` }));
  expect(formatPlanAsText(buildPlan([database({ roles })], [database({ roles: roles.slice(0, -1) })]))).toContain(
    'role19',
  );
});

describe('Markdown that does not fit', () => {
  const [deleted, updated] = plan.resources as [ResourcePlan, ResourcePlan];
  const refused = (name: string, count: number, length: number): ResourcePlan => {
    const changes = Array(count).fill({ field: 'spec', effect: 'Refused', reason: '<`'.repeat(length) });
    return { ...updated, name, effect: 'Refused', changes };
  };
  const toMarkdown = (...resources: ResourcePlan[]): string => {
    const markdown = formatPlanAsMarkdown({ ...plan, resources });
    expect(markdown.length).toBeLessThan(65_536);
    return markdown;
  };

  test.each([
    ['one endless line', refused('big', 1, 100_000)],
    ['thousands of lines', refused('big', 5000, 20)],
    ['an endless name', refused('big'.repeat(50_000), 1, 1)],
  ])('lists what follows a resource with %s', (_, big) => {
    const markdown = toMarkdown(big, deleted, updated);
    expect(markdown).toContain('PostgreSQLCluster billing/big');
    expect(markdown).toContain('billing/old`: **data deleted**\n  - Its volumes and credentials are deleted');
    expect(markdown).toContain('**Warning:** Synchronous replication is turned off');
  });

  test('names every dangerous resource before it explains any of them', () => {
    const markdown = toMarkdown(...Array.from({ length: 300 }, (_, index) => refused(`db${index}`, 5, 200)), deleted);
    expect(markdown.match(/^- /gm)).toHaveLength(301);
    expect(markdown).toContain('Its volumes and credentials are deleted');
  });

  test('lists a deletion even after more refusals than fit, and counts the rest', () => {
    const markdown = toMarkdown(...Array(2000).fill(refused('db', 1, 1)), deleted, updated);
    expect(markdown).toContain('billing/old`: **data deleted**');
    expect(markdown).toMatch(/The text output has \d+ more: refused \d+, upgrade with downtime 1\.$/);
  });
});
