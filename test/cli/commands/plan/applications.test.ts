import { Chart } from 'cdk8s';
import type { Plan } from '../../../../cli/commands/plan/compare';
import { GitOps, type GitOpsProps, PostgreSQLCluster, TenantNamespace } from '../../../../lib';
import { appClasses, smallDatabase, synthFiles } from '../../../support/synth';
import { buildPlan, database, formatYaml } from './fixtures';

const unsafe = ({ resources }: Plan): string[] =>
  resources
    .filter(({ effect }) => /Data|Refused/.test(effect))
    .map(({ action, name, effect }) => `${action} ${name} ${effect}`)
    .sort();

describe.each(appClasses)('with %s', (_, Class) => {
  /** `charts` lists the tenants that each chart holds. */
  const files = (
    props: Partial<GitOpsProps> = {},
    charts: Record<string, string[]> = { tenants: ['billing', 'shop'] },
  ) =>
    synthFiles((app) => {
      for (const [id, names] of Object.entries(charts)) {
        const chart = new Chart(app, id);
        for (const name of names)
          new TenantNamespace(chart, name, { deletionPolicy: name === 'billing' ? 'Delete' : 'Retain' });
      }
      const billing = new Chart(app, 'billing', { namespace: 'billing' });
      new PostgreSQLCluster(billing, 'db', { ...smallDatabase, deletionPolicy: 'Delete' });
      new GitOps(app, 'gitops', { repoUrl: 'https://git.example.com/platform.git', ...props });
    }, Class);
  const lost = ['Keep billing DataDeleted', 'Keep db DataDeleted'];

  test('renaming an Application removes its objects, although they are still declared', () => {
    const all = [...lost, 'Keep shop DataRetained'];
    expect(unsafe(buildPlan(files(), files({}, { renamed: ['billing', 'shop'] })))).toEqual(all);
    expect(unsafe(buildPlan(files(), files({ prefix: 'other' })))).toEqual(all);
  });

  test('an object that moves to another Application is pruned by the first', () => {
    expect(unsafe(buildPlan(files(), files({}, { tenants: ['shop'], more: ['billing'] })))).toEqual(lost);
  });

  test('adding a chart is safe', () => {
    expect(unsafe(buildPlan(files(), files({}, { tenants: ['billing', 'shop'], more: ['bank'] })))).toEqual([]);
  });

  test('a new path is safe only if the files are there', () => {
    const moved = Object.entries(files({ path: 'new/prod' })).map(([name, text]) => [`prod/${name}`, text]);
    const plain = (side: Record<string, string>) =>
      Object.fromEntries(Object.entries(side).map(([name, text]) => [name, text.replace(/^#.*\n/, '')]));
    expect(unsafe(buildPlan(plain(files()), plain(Object.fromEntries(moved))))).toEqual([]);
    expect(unsafe(buildPlan(files(), files({ path: 'elsewhere' })))).toContain('Update howdah-tenants DataRetained');
  });

  test('a new destination leaves all data behind', () => {
    const plan = buildPlan(files(), files({ destination: { name: 'other' } }));
    expect(unsafe(plan)).toEqual(['Update howdah-team-billing DataRetained', 'Update howdah-tenants DataRetained']);
  });

  test("a new source for a team's repository may prune objects that the plan cannot see", () => {
    const team = { name: 'shop', repoUrl: 'https://git.example.com/shop.git' };
    const plan = buildPlan(files({ teams: [{ ...team, path: 'dist/prod' }] }), files({ teams: [team] }));
    expect(unsafe(plan)).toEqual(['Update howdah-team-shop DataRetained']);
  });
});

test.each([
  ['db.yaml', 'old/db.yaml', ['Keep db DataDeleted']],
  ['prod/db.yaml', 'db.yaml', ['Keep db DataDeleted']],
  ['db.yaml', 'db.json', ['Keep db DataDeleted']],
  ['db.yaml', 'db.YAML', ['Keep db DataDeleted']],
  ['db.yaml', 'other.yml', []],
  ['db.json', 'db.yaml', []],
])("the effect of moving a file from %s to %s in a team's repository", (from, to, expected) => {
  const db = database({ deletionPolicy: 'Delete' });
  const side = (name: string) => ({ [name]: name.endsWith('.json') ? JSON.stringify(db) : formatYaml([db]) });
  expect(unsafe(buildPlan(side(from), side(to)))).toEqual(expected);
});
