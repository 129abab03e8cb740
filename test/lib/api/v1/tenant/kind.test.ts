import { tenantKind } from '../../../../../lib/api/v1/tenant/kind';

const listInvalidFields = (spec: unknown, name = 'billing') =>
  tenantKind.validate({ metadata: { name }, spec }).map(({ field }) => field);

test.each([
  undefined,
  {},
  { quota: { cpu: 4, memory: '8Gi', databases: 0 } },
  {
    access: [
      { role: 'edit', serviceAccount: 'ci/deployer' },
      { role: 'view', group: 'Domain Users' },
    ],
  },
  { allowed: { registries: ['docker.io/library', 'registry:5000', 'localhost'], storageClasses: [] } },
  { network: { egress: [{ cidr: '2001:db8::/64', ports: [{ port: 443 }] }] } },
  { labels: { 'istio.io/rev': 'canary' }, annotations: { contact: 'any text' } },
])('%j is valid', (spec) => {
  expect(listInvalidFields(spec)).toEqual([]);
});

test.each([
  [{ quota: { memory: '512m' } }, 'spec.quota.memory'],
  [{ quota: { pods: -1 } }, 'spec.quota.pods'],
  [{ access: [{ role: 'owner', user: 'a' }] }, 'spec.access[0].role'],
  [{ access: [{ role: 'view' }] }, 'spec.access[0]'],
  [{ access: [{ role: 'view', user: '' }] }, 'spec.access[0].user'],
  [{ access: [{ role: 'view', serviceAccount: 'ci:deployer' }] }, 'spec.access[0].serviceAccount'],
  [{ allowed: { registries: ['acme'] } }, 'spec.allowed.registries[0]'],
  [{ allowed: { registries: ['a.example.org,b.example.org'] } }, 'spec.allowed.registries[0]'],
  [{ network: { egress: [{ cidr: '10.0.0.1' }] } }, 'spec.network.egress[0].cidr'],
  [{ network: { egress: [{ cidr: '::ffff:a00:1/128' }] } }, 'spec.network.egress[0].cidr'],
  [{ labels: { 'pod-security.kubernetes.io/warn': 'privileged' } }, expect.stringContaining('spec.labels')],
  [{ labels: { 'app.kubernetes.io/instance': 'x' } }, expect.stringContaining('spec.labels')],
  [{ annotations: { 'argocd.argoproj.io/tracking-id': 'x' } }, expect.stringContaining('spec.annotations')],
])('%j is refused', (spec, field) => {
  expect(listInvalidFields(spec)).toEqual([field]);
});

test.each(['a.b', 'Billing', 'a'.repeat(64)])('%s cannot name a namespace', (name) => {
  expect(listInvalidFields({}, name)).toEqual(['metadata.name']);
});
