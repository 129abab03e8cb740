import { differsOnlyInUsage, type Findings, nextStatus } from '../../../controller/tenant/status';
import type { Tenant } from '../../../lib/api/v1/tenant/kind';

const tenant = { metadata: { name: 'billing', generation: 3 } } as Tenant;
const waitingFor = { reason: 'RetainedData', message: 'Delete it.' };
const failures = [{ concern: 'quota', reason: 'Forbidden', message: 'No.' }];

test.each<[string, Findings, string[]]>([
  ['settled', { failures: [] }, ['True Provisioned', 'False Provisioned', 'False Reconciled']],
  ['waiting', { failures: [], waitingFor }, ['False RetainedData', 'True RetainedData', 'False Reconciled']],
  ['failing', { failures, waitingFor }, ['False Forbidden', 'False Forbidden', 'True Forbidden']],
])('the status of a tenant that is %s', (state, findings, expected) => {
  const { ready, observedGeneration, conditions = [] } = nextStatus(tenant, findings);
  expect(conditions.map(({ type }) => type)).toEqual(['Ready', 'Progressing', 'ReconciliationFailed']);
  expect(conditions.map(({ status, reason }) => `${status} ${reason}`)).toEqual(expected);
  expect({ ready, observedGeneration }).toEqual({ ready: state === 'settled', observedGeneration: 3 });
});

test('the same findings later give the same status', () => {
  const status = nextStatus(tenant, { failures: [] }, new Date(0));
  expect(nextStatus({ ...tenant, status }, { failures: [] })).toEqual(status);
});

test('a status differs only in usage if the usage has changed and nothing else has', () => {
  const using = (pods: string, hard = '9') => ({ ready: true, quota: { hard: { pods: hard }, used: { pods } } });
  expect(differsOnlyInUsage(using('1'), using('2'))).toBe(true);
  expect(differsOnlyInUsage(using('1'), using('1'))).toBe(false);
  expect(differsOnlyInUsage(using('1'), using('2', '10'))).toBe(false);
  expect(differsOnlyInUsage(using('1'), { ...using('2'), ready: false })).toBe(false);
  expect(differsOnlyInUsage(undefined, using('2'))).toBe(false);
});
