import { formatPlanAsText } from '../../../../cli/commands/plan/report';
import { buildPlan, database } from './fixtures';

function object(type: string, rest: object = {}, metadata: object = {}): object {
  const [apiVersion, kind] = type.split(' ');
  return { apiVersion, kind, metadata: { name: 'x', namespace: 'billing', ...metadata }, ...rest };
}

describe('a change of an immutable field', () => {
  const replaced = { 'argocd.argoproj.io/sync-options': 'Force=true, Replace=true' };
  const template = (value: string) => ({ spec: { template: { spec: { hostname: value } } } });
  const pvcTemplates = (name: string) => ({ spec: { volumeClaimTemplates: [{ metadata: { name } }] } });
  const storageClass = (storageClassName: string) => ({ spec: { storageClassName } });

  test.each<[string, object, string, (value: string) => object]>([
    ['batch/v1 Job', {}, 'Refused', template],
    ['batch/v1 Job', { 'argocd.argoproj.io/sync-options': 'Replace=true' }, 'Refused', template],
    ['batch/v1 Job', { 'argocd.argoproj.io/hook': 'PreSync' }, 'Reload', template],
    ['batch/v1 Job', replaced, 'Reload', template],
    ['apps/v1 StatefulSet', {}, 'Refused', pvcTemplates],
    ['apps/v1 StatefulSet', replaced, 'Downtime', pvcTemplates],
    ['v1 PersistentVolumeClaim', {}, 'Refused', storageClass],
    ['v1 PersistentVolumeClaim', replaced, 'DataDeleted', storageClass],
    ['rbac.authorization.k8s.io/v1 RoleBinding', {}, 'Refused', (name) => ({ roleRef: { name } })],
    ['v1 ConfigMap', {}, 'Refused', (value) => ({ immutable: true, data: { value } })],
    ['v1 ConfigMap', {}, 'Reload', (value) => ({ data: { value } })],
  ])('of a %s with %j has the effect %s', (type, annotations, effect, body) => {
    const [before, after] = ['a', 'b'].map((value) => [object(type, body(value), { annotations })]);
    expect(buildPlan(before!, after!).effect).toBe(effect);
  });
});

test('each removal of a kind with no rule causes a warning, and the headline says so', () => {
  const plan = buildPlan([object('kafka.strimzi.io/v1 KafkaTopic'), object('v1 Secret'), object('v1 Service')], []);
  expect(plan.resources.map(({ kind, warnings }) => [kind, ...warnings.map(({ code }) => code)])).toEqual([
    ['KafkaTopic', 'UnknownRemoval'],
    ['Secret', 'UnknownRemoval'],
    ['Service'],
  ]);
  expect(formatPlanAsText(plan)).toContain('Howdah cannot tell whether data is lost by 2 removals.');
});

describe.each([
  ['db.backup-key', {}],
  ['mine', { keySecret: 'mine' }],
])('the backup key %s', (name, encryption) => {
  const db = database({ backup: {}, security: { encryption: { enabled: true, ...encryption } } });
  const key = (body: object, namespace = 'billing'): object => object('v1 Secret', body, { name, namespace });
  const first = { stringData: { key: 'a' } };

  test('makes the backups count as deleted when it is removed or changed', () => {
    expect(buildPlan([db, key(first)], [db]).effect).toBe('DataDeleted');
    expect(buildPlan([db, key(first)], [db, key({ stringData: { key: 'b' } })]).effect).toBe('DataDeleted');
  });

  test('may be encoded differently, and is not confused with a Secret of that name in another namespace', () => {
    expect(buildPlan([db, key(first)], [db, key({ data: { key: btoa('a') } })]).safe).toBe(true);
    expect(buildPlan([db, key(first, 'shop')], [db]).safe).toBe(true);
  });
});
