import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parse } from 'yaml';
import { buildDatabaseMonitors, buildPlatformMonitors } from '../../controller/cluster/features/monitoring/manifests';
import { run } from '../../sandbox/process/run';
import { ensurePromtool } from '../../sandbox/tools/catalog';
import { planCluster } from '../controller/cluster/decisions';
import { observed, settings } from '../controller/cluster/fixtures';
import { type Case, CASES, HEALTHY, HEALTHY_PLATFORM, type Series } from './alert-cases';

const read = (file: string): string => readFileSync(path.join(__dirname, '../..', file), 'utf8');

const DATABASE_LABELS = { namespace: 'shop', cluster: 'db' };
const SCOPE = 'namespace="shop", cluster="db"';

const plan = {
  ...planCluster(observed(), settings),
  namespace: DATABASE_LABELS.namespace,
  name: DATABASE_LABELS.cluster,
};
const groups = [buildDatabaseMonitors(plan, settings), buildPlatformMonitors(settings)].flatMap(
  ({ rule }) => rule.spec.groups,
);
const rules = groups.flatMap((group) => group.rules);

function buildInputSeries(series: Series, minutes: number): { series: string; values: string }[] {
  return Object.entries({ ...HEALTHY, ...HEALTHY_PLATFORM, ...series }).map(([key, values]) => {
    const [, ordinal, name, own] = /^(?:(\d):)?(\w+)(?:\{(.*)\})?$/.exec(key)!;
    const database = key in HEALTHY_PLATFORM ? 'namespace="howdah-system"' : SCOPE;
    const labels = [database, `pod="${ordinal ? `db-${ordinal}` : 'controller'}"`, ...(own ? [own] : [])];
    return {
      series: `howdah_${name}{${labels.join(', ')}}`,
      values: typeof values === 'number' ? `${values}x${minutes}` : values!,
    };
  });
}

function promtoolTest({ when, series, minute, fires }: Case): object {
  const firing = (at: number, names: string[]) => ({
    eval_time: `${at}m`,
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    exp_samples: names.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
  });
  const common = { name: `${fires?.name ?? 'None'} when ${when}`, interval: '1m' };
  const input_series = buildInputSeries(series, minute);
  if (!fires) return { ...common, input_series, promql_expr_test: [11, 12, minute].map((at) => firing(at, [])) };

  const { labels, annotations } = rules.find(({ alert }) => alert === fires.name)!;
  const exp_labels: Record<string, string> = {
    ...(!fires.name.startsWith('HowdahController') && DATABASE_LABELS),
    ...fires.labels,
    ...labels,
  };
  // A label that the summary names and the alert lacks is expected as "undefined", and so fails.
  const summary = annotations.summary!.replace(/\{\{ \$labels\.(\w+) \}\}/g, (_, name) => exp_labels[name]!);
  const exp_alerts = [{ exp_labels, exp_annotations: { ...annotations, summary } }];
  return {
    ...common,
    input_series,
    promql_expr_test: [firing(minute - 1, []), firing(minute, [fires.name])],
    alert_rule_test: [{ eval_time: `${minute}m`, alertname: fires.name, exp_alerts }],
  };
}

test('by promtool, each alert fires when it should, no sooner, and alone', async () => {
  const folder = mkdtempSync(path.join(tmpdir(), 'howdah-alerts-'));
  try {
    writeFileSync(path.join(folder, 'rules.json'), JSON.stringify({ groups }));
    const cases = { rule_files: ['rules.json'], tests: CASES.map(promtoolTest) };
    writeFileSync(path.join(folder, 'cases.json'), JSON.stringify(cases));
    expect(await run([await ensurePromtool(), 'test', 'rules', 'cases.json'], { cwd: folder })).toContain('SUCCESS');
  } finally {
    rmSync(folder, { recursive: true });
  }
}, 300_000);

test('every alert has a case', () => {
  expect(new Set(CASES.flatMap(({ fires }) => fires?.name ?? []))).toEqual(new Set(rules.map(({ alert }) => alert)));
});

test("a database's rules read only its own series, and the rule file has the same rules for all", () => {
  const selectors = groups[0]!.rules.flatMap(({ expr }) => expr.match(/howdah_\w+(\{.*?\})?/g) ?? []);
  expect(selectors.filter((selector) => !selector.includes(SCOPE))).toEqual([]);
  const widened = (expr: string) => expr.replaceAll(`{${SCOPE}}`, '').replaceAll(`${SCOPE}, `, '');
  expect(parse(read('monitoring/alerts.yaml')).groups).toEqual(
    groups.map((group) => ({ ...group, rules: group.rules.map((rule) => ({ ...rule, expr: widened(rule.expr) })) })),
  );
});

test("the platform's settings say where the runbook is, and how Prometheus selects the objects", () => {
  const monitoring = { runbookUrl: 'https://git.example.com/runbook.md', labels: { release: 'mine', cluster: 'x' } };
  const { rule, serviceMonitor } = buildDatabaseMonitors(plan, { ...settings, monitoring });
  expect(rule.spec.groups[0]!.rules[0]!.annotations.runbook_url).toBe(`${monitoring.runbookUrl}#howdahnoprimary`);
  for (const { metadata } of [rule, serviceMonitor]) {
    expect(metadata.labels).toMatchObject({ release: 'mine', cluster: 'db' });
  }
});

test('each alert links to a section of the runbook that gives its severity, and no section is left over', () => {
  const sections = [...read('docs/runbook.md').matchAll(/^### (.+)\n\n\*\*(\w+)\.\*\* /gm)].map(
    ([, title, severity]) => ({
      url: `docs/runbook.md#${title!.toLowerCase()}`,
      severity: severity!.toLowerCase(),
    }),
  );
  const links = rules.map(({ annotations, labels }) => ({ url: annotations.runbook_url, severity: labels.severity }));
  expect(new Set(sections)).toEqual(new Set(links));
});
