import { describeRetainedData, findRetainedData, type NamespaceData } from '../../../controller/tenant/removal';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';

const database = (name: string, deletionPolicy?: 'Retain' | 'Delete') =>
  ({ metadata: { name }, spec: { deletionPolicy } }) as Cluster;
const pvc = (cluster: string) => ({
  metadata: { name: `data-${cluster}-0`, labels: { 'database.company.com/cluster': cluster } },
});
const backupKeys = [{ metadata: { name: 'key' } }];

test.each<[string, Partial<NamespaceData>, string[]]>([
  ['nothing', {}, []],
  ["a removed database's volume", { pvcs: [pvc('a')] }, ['pvc/data-a-0']],
  [
    'a database that retains by default',
    { databases: [database('a')], pvcs: [pvc('a')] },
    ['pgcluster/a', 'pvc/data-a-0'],
  ],
  ['a database that has no volume yet', { databases: [database('a', 'Retain')] }, ['pgcluster/a']],
  ['a database that says Delete', { databases: [database('a', 'Delete')], pvcs: [pvc('a')] }, []],
  [
    "a database that says Delete, and another's volume",
    { databases: [database('a', 'Delete')], pvcs: [pvc('a'), pvc('b')] },
    ['pvc/data-b-0'],
  ],
  [
    'a database that says Delete, and a backup key',
    { databases: [database('a', 'Delete')], backupKeys },
    ['secret/key'],
  ],
])('the retained data of a namespace with %s', (_, data, expected) => {
  expect(findRetainedData({ databases: [], pvcs: [], backupKeys: [], ...data })).toEqual(expected);
});

test('a long list of retained data is truncated, and the message still says what to do', () => {
  const message = describeRetainedData(
    'billing',
    Array.from({ length: 500 }, (_, index) => `pvc/data-${index}`),
  );
  expect(message).toMatch(/pvc\/data-19 and 480 more\. .*deletionPolicy to Retain/);
});
