import { kubectlFor } from '../../../cli/kubectl';
import { findOrphans } from '../../../cli/orphans/find';
import type { Holdings } from '../../../cli/orphans/holdings';
import { describeInventory } from '../../../cli/orphans/report';
import { BACKUP_KEY_LABEL } from '../../../lib/api/cluster-backup';
import { CLUSTER_LABEL } from '../../../lib/api/names';
import { RECORD_ANNOTATION } from '../../../lib/api/record';
import { record } from '../../controller/cluster/fixtures';

const object = (kind: string, name: string, metadata: object = {}): any => ({
  kind,
  metadata: { name, namespace: 'shop', labels: { [CLUSTER_LABEL]: 'db' }, ...metadata },
});
const claim = (ordinal: number, metadata?: object): any => ({
  ...object('PersistentVolumeClaim', `data-db-${ordinal}`, metadata),
  spec: { resources: { requests: { storage: '10Gi' } }, storageClassName: 'fast' },
  status: { capacity: { storage: '16Gi' } },
});
const key = (name: string, labels: object = {}): any =>
  object('Secret', name, { labels: { ...labels, [BACKUP_KEY_LABEL]: 'true' } });
const lease = (text: string): any => object('Lease', 'db', { annotations: { [RECORD_ANNOTATION]: text } });
const database = (spec: object = {}, metadata?: object): any => ({
  ...object('PostgreSQLCluster', 'db', metadata),
  spec: { instances: 1, ...spec },
});
const shop = (metadata: object = {}): any => ({ kind: 'Namespace', metadata: { name: 'shop', ...metadata } });
const NONE = { claims: [], credentials: [], backupKeys: [], leases: [], namespaces: [], pods: [], databases: [] };
const find = (held: Partial<Holdings>) => findOrphans({ ...NONE, tenants: [], ...held }, 'kubectl');

/** Its members are db-0 to db-2. */
const ofThree = lease(JSON.stringify(record()));
const going = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const scaledDown = { databases: [database()], claims: [claim(2), claim(3)] };
const mounting = { spec: { volumes: [{ persistentVolumeClaim: { claimName: 'data-db-3' } }] } };
const keyed = (name: string, spec: object): Partial<Holdings> => ({
  backupKeys: [key(name)],
  databases: [database(spec)],
});

test.each<[string, Partial<Holdings>, string[]]>([
  ["another workload's claim", { claims: [claim(0, { labels: {} })] }, []],
  ['a claim that has an owner', { claims: [claim(0, { ownerReferences: [{}] })] }, []],
  ['a claim that is going', { claims: [claim(0, going)] }, []],
  ['a namesake elsewhere', { claims: [claim(0)], databases: [database({}, { namespace: 'b' })] }, ['Database db']],
  ['only a Lease', { leases: [ofThree] }, ['Database db']],
  ['a claim that is still a member', { ...scaledDown, leases: [ofThree] }, ['SpareVolume data-db-3']],
  [
    'a claim that is mounted',
    { ...scaledDown, leases: [ofThree], pods: [{ ...object('Pod', 'db-3'), ...mounting }] },
    [],
  ],
  ['claims with no record', scaledDown, []],
  ['claims with a newer record', { ...scaledDown, leases: [lease('{"format":99}')] }, []],
  ['the default key', keyed('db.backup-key', {}), []],
  ['a named key', keyed('k', { security: { encryption: { keySecret: 'k' } } }), []],
  ['a key that a restore names', keyed('k', { bootstrap: { restore: { keySecret: 'k' } } }), []],
  ["a restored cluster's key", keyed('old.backup-key', { bootstrap: { restore: { cluster: 'old' } } }), []],
  ["a standby's key", keyed('k', { standby: { keySecret: 'k' } }), []],
  ['a key that nothing names', keyed('k', {}), ['BackupKey k']],
  ["a tenant's namespace", { namespaces: [shop()], tenants: [shop()] }, []],
  ['a namespace while tenants are hidden', { namespaces: [shop()], tenants: undefined }, []],
  ['a namespace that is going', { namespaces: [shop(going)], claims: [claim(0)] }, []],
  ['a namespace with no tenant', { namespaces: [shop()] }, ['Namespace shop']],
])('%s', (_, held, expected) => {
  expect(find(held).map(({ type, name }) => `${type} ${name}`)).toEqual(expected);
});

test("a database's command never deletes a key, whatever its labels", () => {
  const labelled = key('k', { [CLUSTER_LABEL]: 'db' });
  const found = find({ claims: [claim(0)], credentials: [labelled], backupKeys: [labelled] });
  expect(found.map((orphan) => orphan.delete)).toEqual([
    'kubectl delete -n shop persistentvolumeclaim/data-db-0',
    'kubectl delete -n shop secret/k',
  ]);
});

test('a retained namespace names the databases that would go with it', () => {
  expect(find({ namespaces: [shop()], databases: [database()] })[0]?.caution).toContain('It still declares db.');
});

test('the report gives size, age and both ways out', () => {
  const orphans = find({ claims: [claim(2, { creationTimestamp: '2026-01-01T00:00:00Z' })] });
  expect(describeInventory({ version: 1, orphans, unchecked: ['Leases: no.'] }, new Date('2026-02-01'))).toBe(
    `shop/db: a database that was removed
  PersistentVolumeClaim  data-db-2  16 GiB  31 days old
  Adopt:   Declare the PostgreSQLCluster db with the major version that it ran, and instances: 3, storage: { size: 10Gi, storageClass: fast }.
  Delete:  kubectl delete -n shop persistentvolumeclaim/data-db-2
           Its data is then only in its backups, if it had any.

Found 1 orphan in all namespaces. Nothing was changed.
Not checked:
  Leases: no.`,
  );
});

test('a printed command goes to the cluster that was searched', () => {
  expect(kubectlFor({ context: 'prod', kubeconfig: "/a b/it's" })).toBe(
    `kubectl --kubeconfig='/a b/it'\\''s' --context=prod`,
  );
});
