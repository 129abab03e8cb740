import { buildAdvisorConfig, buildAdvisorFindings } from '../../../../../controller/cluster/features/advisor';
import { listClusterChanges } from '../../../../../lib/api/derive/changes';
import { buildInstanceView } from '../../../../../lib/api/derive/instances';
import type { ClusterSpec } from '../../../../../lib/api/v1/cluster/kind';
import type { AdvisorReport } from '../../../../../lib/api/wire/advisor';
import { planCluster } from '../../decisions';
import { observed, pod, record, settings } from '../../fixtures';

const makePlan = (indexAdvisor: ClusterSpec['indexAdvisor']) =>
  planCluster(observed({ spec: { indexAdvisor } }), settings);

function findings(...reports: (AdvisorReport | undefined)[]) {
  const views = reports.map((advisor, n) => buildInstanceView(`db-${n}`, pod(n, { advisor }), record()));
  return buildAdvisorFindings(makePlan({ mode: 'Recommend' }), views, views[0]);
}

const analyzedAt = '2026-06-01T12:00:00Z';

test('an advisor that is off has no configuration, status or condition', () => {
  expect(buildAdvisorConfig(makePlan(undefined))).toBeUndefined();
  expect(buildAdvisorFindings(makePlan(undefined), [], undefined)).toEqual({ conditions: [] });
});

test('the budget is a tenth of the volume, unless one is given', () => {
  expect(buildAdvisorConfig(makePlan({ mode: 'Apply' }))).toMatchObject({ apply: true, budgetBytes: 2 ** 30 });
  expect(buildAdvisorConfig(makePlan({ mode: 'Apply', diskBudget: '1Mi' }))).toMatchObject({ budgetBytes: 2 ** 20 });
});

test.each<[AdvisorReport | undefined, boolean, string]>([
  [undefined, false, 'Starting'],
  [{ recommendations: [] }, false, 'Starting'],
  [{ obstacle: { reason: 'HypoPGMissing', message: '' } }, false, 'HypoPGMissing'],
  [{ analyzedAt, recommendations: [] }, true, 'NothingToRecommend'],
])('the report %j makes IndexAdvisorReady %s, with the reason %s', (report, status, reason) => {
  expect(findings(report).conditions).toMatchObject([{ type: 'IndexAdvisorReady', status, reason }]);
});

test.each<[(AdvisorReport | undefined)[], string[]]>([
  [[], ['a', 'b']],
  [[{ unscanned: ['a', 'b'] }, { unscanned: ['b', 'c'] }], ['b']],
  [[{ unscanned: ['a', 'b'] }, undefined], []],
])('with standbys that report %j, %j are unused', (standbys, expected) => {
  const unused = ['a', 'b'].map((key) => ({ key, index: key, database: 'app', table: 't', sizeBytes: 1 }));
  expect(findings({ analyzedAt, unused }, ...standbys).status?.unused?.map(({ index }) => index)).toEqual(expected);
});

const declared = { databases: [{ name: 'app', extensions: ['pg_stat_statements'] }] };
const on = { indexAdvisor: { mode: 'Recommend' } } as const;

test.each<[Partial<ClusterSpec>, Partial<ClusterSpec>, string]>([
  [{}, on, 'RollingRestart'],
  [on, {}, 'RollingRestart'],
  [declared, { ...declared, ...on }, 'Reload'],
  [on, { ...declared, ...on }, 'Reload'],
  [on, { indexAdvisor: { mode: 'Apply' } }, 'Reload'],
  [{}, { indexAdvisor: { interval: '5m' } }, 'Nothing'],
])('a change from %j to %j has the effect %s', (before, after, effect) => {
  const base = { instances: 3, version: '16', storage: { size: '10Gi' } };
  expect(listClusterChanges({ ...base, ...before }, { ...base, ...after })).toMatchObject([{ effect }]);
});
