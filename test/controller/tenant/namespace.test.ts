import { buildNamespace } from '../../../controller/tenant/namespace';
import { tenantKind, type TenantSpec } from '../../../lib/api/v1/tenant/kind';

const build = (spec: TenantSpec) => buildNamespace('billing', tenantKind.withDefaults(spec), 'standard').metadata;

test.each<[TenantSpec, object | undefined]>([
  [{}, undefined],
  [{ allowed: { registries: [] } }, { 'platform.example.com/allowed-registries': '' }],
  [
    { allowed: { storageClasses: ['a', 'b'] } },
    { 'platform.example.com/allowed-storage-classes': 'a,b', 'platform.example.com/default-storage-class': 'standard' },
  ],
])('the annotations for %j', (spec, annotations) => {
  expect(build(spec).annotations).toEqual(annotations);
});

test("a spec's labels never win over ours", () => {
  const labels = { 'pod-security.kubernetes.io/enforce': 'privileged', 'platform.example.com/tenant': 'other' };
  expect(build({ labels }).labels).toEqual(build({}).labels);
});

test("Istio's plain label gives way to a revision", () => {
  expect(build({ mesh: 'istio' }).labels).toHaveProperty('istio-injection', 'enabled');
  expect(build({ mesh: 'istio', labels: { 'istio.io/rev': 'canary' } }).labels).not.toHaveProperty('istio-injection');
});
