import { QUOTA_KEYS } from '../../../controller/shared/tenant-metadata';
import { buildQuota, isQuotaEnforced, lacksDatabaseCount } from '../../../controller/tenant/quota';
import { parseQuantity } from '../../../lib/api/schema/quantity';
import { resolveClusterSpec } from '../../../lib/api/v1/cluster/kind';
import { tenantKind } from '../../../lib/api/v1/tenant/kind';

const defaults = tenantKind.withDefaults(undefined).quota;
const quota = buildQuota('billing', defaults);
const hard = quota.spec!.hard!;
const { [QUOTA_KEYS.databases]: _, ...withoutDatabases } = hard;

test('the default quota fits as many default databases as it allows, with room to spare', () => {
  const { instances, resources, storage } = resolveClusterSpec({
    instances: 3,
    version: '16',
    storage: { size: '10Gi' },
  });
  const each = { cpu: resources.requests.cpu, memory: resources.requests.memory, storage: storage.size, pods: 1 };
  for (const field of ['cpu', 'memory', 'storage', 'pods'] as const) {
    expect(defaults.databases * instances * parseQuantity(each[field])).toBeLessThan(parseQuantity(defaults[field]));
  }
});

test.each([
  ['not yet counted', undefined, false, false],
  ['counted', { hard, used: hard }, true, false],
  ['counted without databases', { hard, used: withoutDatabases }, false, true],
  ['counted for an earlier spec', { hard: { ...hard, pods: '1' }, used: hard }, false, false],
])('whether a quota is enforced that is %s', (_, status, enforced, lacksCount) => {
  expect([isQuotaEnforced({ ...quota, status }), lacksDatabaseCount({ ...quota, status })]).toEqual([
    enforced,
    lacksCount,
  ]);
});
