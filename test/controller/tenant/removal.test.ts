import { describeRetainedData, type Holdings, retainedData } from '../../../controller/tenant/removal';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';

const database = (name: string, deletionPolicy?: 'Retain' | 'Delete') =>
  ({ metadata: { name }, spec: { deletionPolicy } }) as Cluster;
const claim = (cluster: string) => ({
  metadata: { name: `data-${cluster}-0`, labels: { 'database.company.com/cluster': cluster } },
});
const backupKeys = [{ metadata: { name: 'key' } }];

test.each<[string, Partial<Holdings>, string[]]>([
  ['nothing', {}, []],
  ["a removed database's volume", { claims: [claim('a')] }, ['pvc/data-a-0']],
  [
    'a database that retains by default',
    { databases: [database('a')], claims: [claim('a')] },
    ['pgcluster/a', 'pvc/data-a-0'],
  ],
  ['one that has no volume yet', { databases: [database('a', 'Retain')] }, ['pgcluster/a']],
  ['one that says Delete', { databases: [database('a', 'Delete')], claims: [claim('a')] }, []],
  [
    "that, and another's volume",
    { databases: [database('a', 'Delete')], claims: [claim('a'), claim('b')] },
    ['pvc/data-b-0'],
  ],
  ['that, and a backup key', { databases: [database('a', 'Delete')], backupKeys }, ['secret/key']],
])('a namespace with %s', (_, holdings, expected) => {
  expect(retainedData({ databases: [], claims: [], backupKeys: [], ...holdings })).toEqual(expected);
});

test('a long list is cut short, and still says what to do', () => {
  const message = describeRetainedData(
    'billing',
    Array.from({ length: 500 }, (_, index) => `pvc/data-${index}`),
  );
  expect(message).toMatch(/pvc\/data-19 and 480 more\. .*deletionPolicy to Retain/);
});
