import { Chart } from 'cdk8s';
import type { Construct } from 'constructs';
import { ConfigMap, Deployment } from '../../../kube/resources';
import { CustomController, CustomResource } from '../../../lib';
import { defineKind, withOlderVersion } from '../../../lib/schema';
import { appClasses, synthManifests } from '../../support/synth';
import { queueKind as plain } from './queue-kind';

const { definition } = plain;
const older = { version: 'v1alpha1', spec: definition.spec, toCurrent: Object, fromCurrent: Object };
const versioned = withOlderVersion(plain, older);

const install = (props: object, id = 'queues') =>
  synthManifests((app) => new CustomController(app, id, { image: 'queues:1', kinds: [plain], ...props }));
const find = (manifests: any[], kind: string, name = 'queues') =>
  manifests.find((each) => each.kind === kind && each.metadata.name === name);
const granted = (role: any): string[] =>
  role.rules.map(
    (rule: any) => `${rule.apiGroups}/${rule.resources}${rule.resourceNames ? `=${rule.resourceNames}` : ''}`,
  );

test('a kind with one version gets no webhook, and no right to CRDs or Secrets', () => {
  const rules = [{ apiGroups: [''], resources: ['nodes'], verbs: ['get'] }];
  const manifests = install({ owns: [ConfigMap, Deployment], rules });
  expect(JSON.stringify(manifests)).not.toMatch(/webhook|"secrets"|customresourcedefinitions/i);
  expect(granted(find(manifests, 'ClusterRole'))).toEqual([
    '/events',
    'test.example.com/queues',
    'test.example.com/queues/status',
    '/configmaps',
    'apps/deployments',
    '/nodes',
  ]);
  expect(find(manifests, 'Namespace')).toBeDefined();
});

test('an older version brings a webhook, with rights to its own CRD and Secret', () => {
  const manifests = install({ kinds: [versioned], namespace: 'ops', env: { MODE: 'x' }, imagePullSecrets: ['pull'] });
  const { service } = find(manifests, 'CustomResourceDefinition', 'queues.test.example.com').spec.conversion.webhook
    .clientConfig;
  expect(find(manifests, 'Service', service.name)).toMatchObject({
    metadata: { namespace: service.namespace },
    spec: { ports: [{ port: service.port }] },
  });
  expect(granted(find(manifests, 'ClusterRole'))).toContain(
    'apiextensions.k8s.io/customresourcedefinitions=queues.test.example.com',
  );
  expect(granted(find(manifests, 'Role'))).toContain('/secrets=queues-webhook');
  expect(find(manifests, 'Deployment').spec.template.spec).toMatchObject({
    imagePullSecrets: [{ name: 'pull' }],
    containers: [{ env: expect.arrayContaining([{ name: 'MODE', value: 'x' }]) }],
  });
  expect(manifests.map(({ kind }) => kind)).not.toContain('Namespace');
});

test('tenants are not given a cluster-wide kind', () => {
  expect(find(install({}), 'ClusterRole', 'queues:edit')).toBeDefined();
  expect(JSON.stringify(install({ kinds: [defineKind({ ...definition, namespaced: false })] }))).not.toMatch(
    /aggregate/,
  );
});

test.each([
  [{ image: undefined }, 'image: is required'],
  [{ kinds: undefined }, 'kinds: is required'],
  [{ kinds: [ConfigMap] }, 'kinds[0].definition: is required. Set it. Pass what defineKind returns.'],
  [{ kinds: [defineKind({ ...definition, group: 'queues' })] }, 'definition.group = "queues": is not an API group'],
  [{ kinds: [defineKind({ ...definition, plural: 'Queues' })] }, 'plural = "Queues": is not a name for a resource'],
  [{ kinds: [withOlderVersion(plain, { ...older, version: '1.0' })] }, 'version = "1.0": is not a version'],
  [{ owns: ['ConfigMap'] }, 'owns[0] = "ConfigMap": must be an object'],
  [{ namespce: 'ops' }, 'namespce = "ops": is not a known field. Did you mean'],
])('invalid props are refused (%#)', (props, message) => {
  expect(() => install(props)).toThrow(message);
});

test.each([
  ['Queues', 'id = "Queues": cannot name a Service'],
  ['admin', 'id = "admin": is the name of a namespace or role'],
  ['q'.repeat(56), 'Use at most 55 characters'],
])('the id %s is refused', (id, message) => {
  expect(() => install({}, id)).toThrow(message);
});

describe.each(appClasses)("a kind's own construct, in %s", (_, Class) => {
  class Queue extends CustomResource {
    constructor(scope: Construct, id: string, props: object) {
      super(scope, id, versioned, props);
    }
  }
  const synth = (props: object) => synthManifests((app) => new Queue(new Chart(app, 'c'), 'jobs', props), Class);

  test('is named by its id, in the current version', () => {
    expect(synth({ topic: '0o7' })).toEqual([
      { apiVersion: 'test.example.com/v1', kind: 'Queue', metadata: { name: 'jobs' }, spec: { topic: '0o7' } },
    ]);
  });

  test('is validated', () => {
    expect(() => synth({ topic: 'a', workers: 6 })).toThrow('spec.workers = 6: must be from 1 to 5. Use fewer.');
  });
});
