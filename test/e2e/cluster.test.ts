import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import type { Resource } from '../../kube/objects';
import {
  ConfigMap,
  Lease,
  PersistentVolumeClaim,
  PodDisruptionBudget,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from '../../kube/resources';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { getMemberPod } from '../../lib/api/wire/record';
import { run } from '../../sandbox/process/run';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { closedWindow, podUids } from '../support/rollouts';
import { sandboxOnly } from '../support/sandbox-only';
import { can, clientAs } from '../support/tenants';

const namespace = useNamespace('cluster');
const db = new Database(namespace, 'db');
const key = (name: string) => ({ name, namespace });
const read = async (resource: Resource, name: string): Promise<any> => client.get(resource, key(name));
const base64 = (text: string) => Buffer.from(text).toString('base64');
const primary = async () => (await db.get()).status!.primary!;
const claimNames = async () => (await client.list(PersistentVolumeClaim, { namespace })).map((c) => c.metadata.name);

async function scaleTo(instances: number): Promise<Cluster> {
  await db.change({ instances, deletionPolicy: null });
  return db.settled();
}

/** Ensures that there are three instances, and no PVC of a fourth. */
async function ensureThreeInstances(): Promise<void> {
  if ((await claimNames()).length > 3) {
    await db.change({ instances: 3, deletionPolicy: 'Delete' });
    await eventually(async () => expect(await claimNames()).toHaveLength(3));
  }
  await scaleTo(3);
}

beforeAll(async () => {
  await kubectl(['label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted']);
  const labels = { 'app.kubernetes.io/instance': 'team' };
  const annotations = {
    'argocd.argoproj.io/tracking-id': `team:database.company.com/PostgreSQLCluster:${namespace}/db`,
  };
  await db.declare({ instances: 3 }, { labels, annotations });
  await db.settled();
  await db.query(`create table t (v text); insert into t values ('first')`);
});

describe('a new cluster, under the restricted Pod Security level', () => {
  beforeAll(ensureThreeInstances);

  test('reports its primary, its standbys and what it has reached', async () => {
    const { status } = await db.settled();
    expect(status).toMatchObject({
      phase: 'Running',
      readyInstances: 3,
      primary: getMemberPod((await db.record()).primary!),
      endpoints: { primary: `db-rw.${namespace}.svc:5432`, replicas: [`db-ro.${namespace}.svc:5432`] },
      version: expect.stringMatching(/^16\.\d+$/),
      storageSize: '1Gi',
    });
    expect(status!.instances!.map(({ role }) => role).sort()).toEqual(['primary', 'standby', 'standby']);
    await db.condition('BackupConfigured', { status: 'False', reason: 'NoBackup' });
  });

  test('writes through -rw, and reads the row from a standby through -ro and from each pod', async () => {
    const sql = 'select v, pg_is_in_recovery() as standby from t';
    expect(await db.query(sql)).toEqual([{ v: 'first', standby: false }]);
    await eventually(async () => expect(await db.query(sql, 'ro')).toEqual([{ v: 'first', standby: true }]));
    for (const pod of ['db-0', 'db-1', 'db-2']) {
      const standby = pod !== (await primary());
      await eventually(async () => expect(await db.query(sql, { pod })).toEqual([{ v: 'first', standby }]));
    }
    await expect(db.query(`insert into t values ('no')`, 'ro')).rejects.toThrow(/read-only transaction/);
  });

  test('refuses a client without TLS, and a wrong password', async () => {
    await expect(db.connect('rw', { ssl: false })).rejects.toMatchObject({ code: '28000' });
    await expect(db.connect('rw', { password: 'wrong' })).rejects.toMatchObject({ code: '28P01' });
  });

  test('asks for SCRAM', async () => {
    const { host, port } = await db.address();
    const socket = connect(port, host);
    socket.write(Buffer.from('0000000804d2162f', 'hex'));
    expect(String((await once(socket, 'data'))[0])).toBe('S');
    const ca = (await db.credentials())['ca.crt'];
    const secure = connectTls({ socket, ca, servername: 'db-rw' });
    const startup = Buffer.from('\0\0\0\0\0\x03\0\0user\0app\0database\0app\0\0', 'latin1');
    startup.writeInt32BE(startup.length);
    secure.write(startup);
    const [answer] = await once(secure, 'data');
    secure.destroy();
    expect(String(answer)).toMatch(/^R.*SCRAM-SHA-256/s);
  });

  test('the app role is no superuser', async () => {
    const powers = 'rolsuper, rolcreaterole, rolreplication, rolbypassrls';
    const [role] = await db.query(`select ${powers} from pg_roles where rolname = current_user`);
    expect(Object.values(role)).toEqual([false, false, false, false]);
    await expect(db.query(`copy t from program 'true'`)).rejects.toMatchObject({ code: '42501' });
  });

  sandboxOnly("psql takes the Secret's uri as it is", async () => {
    const env = { PGHOSTADDR: (await db.address()).host };
    const sql = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()';
    expect(await run(['psql', (await db.credentials()).uri!, '-XAtc', sql], { env })).toBe('t\n');
  });

  test("no child inherits Argo CD's tracking, and what holds data has no owner", async () => {
    const kinds = 'statefulset,pod,pvc,service,secret,configmap,lease,pdb,serviceaccount,role,rolebinding';
    const selected = ['get', kinds, '-n', namespace, '-l', 'database.company.com/cluster=db', '-o', 'json'];
    const { items } = JSON.parse(await kubectl(selected));
    expect(JSON.stringify(items)).not.toMatch(/argocd\.argoproj\.io|app\.kubernetes\.io\/instance/);
    const unowned = items.filter((item: any) => !item.metadata.ownerReferences?.length);
    expect(unowned.map((item: any) => `${item.kind}/${item.metadata.name}`).sort()).toEqual([
      'Lease/db',
      ...[0, 1, 2].map((ordinal) => `PersistentVolumeClaim/data-db-${ordinal}`),
      'Secret/db-app',
      'Secret/db.ca',
      'Secret/db.instance',
    ]);
  });

  test("an agent reaches its own objects, and not the CA's key or another cluster's", async () => {
    const agent = clientAs(`system:serviceaccount:${namespace}:db`);
    expect(await agent.get(Secret, key('db.instance'))).toBeDefined();
    for (const name of ['db.ca', 'db-app', 'other.instance']) {
      await expect(agent.get(Secret, key(name))).rejects.toMatchObject({ code: 403 });
    }
    for (const [verb, resource] of [
      ['list', 'secrets'],
      ['patch', 'pods'],
      ['patch', 'services'],
      ['patch', 'leases.coordination.k8s.io'],
    ] as const) {
      expect([verb, resource, await can(agent, verb, resource, namespace)]).toEqual([verb, resource, false]);
    }
  });

  sandboxOnly('a pass that finds nothing to do writes nothing', async () => {
    await db.settled();
    const writes = recordWrites();
    await client.patch(Lease, db.key, { metadata: { labels: { touched: 'yes' } } });
    await client.delete(PodDisruptionBudget, db.key);
    await eventually(async () => expect(await read(PodDisruptionBudget, 'db')).toBeDefined());
    await db.settled();
    const ours = writes().filter(
      (write) => write.namespace === namespace && write.user.endsWith('howdah-controller') && !write.subresource,
    );
    expect(ours.map(({ resource }) => resource)).toEqual(['poddisruptionbudgets']);
  });
});

describe('a child that is deleted or edited', () => {
  test.each<[string, Resource]>([
    ['db-rw', Service],
    ['db-ro', Service],
    ['db-pods', Service],
    ['db.instance', ConfigMap],
    ['db.instance', Role],
    ['db.instance', RoleBinding],
    ['db', PodDisruptionBudget],
  ])('%s comes back (%#)', async (name, resource) => {
    const before = await read(resource, name);
    await client.delete(resource, key(name));
    await eventually(async () => {
      const after = await read(resource, name);
      expect(after.metadata.uid).not.toBe(before.metadata.uid);
      for (const part of ['data', 'rules', 'subjects']) expect(after[part]).toEqual(before[part]);
      expect(after.spec?.selector).toEqual(before.spec?.selector);
    });
    await eventually(() => db.query('select 1'));
  });

  const extraRule = { apiGroups: [''], resources: ['secrets'], verbs: ['get'] };
  test.each<[string, Resource, string, object]>([
    ['db-rw', Service, 'spec', { spec: { selector: { 'statefulset.kubernetes.io/pod-name': 'db-9', extra: 'x' } } }],
    ['db-rw', Service, 'spec', { spec: { ports: [{ name: 'postgresql', port: 7000, targetPort: 7000 }] } }],
    ['db-ro', Service, 'spec', { spec: { selector: { 'database.company.com/role': null } } }],
    ['db', StatefulSet, 'spec', { spec: { template: { spec: { terminationGracePeriodSeconds: 1 } } } }],
    ['db.instance', ConfigMap, 'data', { data: { 'instance.json': 'rubbish' } }],
    ['db.instance', Role, 'rules', { rules: [extraRule] }],
    ['db-app', Secret, 'data', { data: { password: base64('edited'), host: null } }],
    ['db.instance', Secret, 'data', { data: { 'app.password': base64('edited') } }],
  ])('an edit of %s is undone (%#)', async (name, resource, part, patch) => {
    const before = await read(resource, name);
    const edited: any = await client.patch(resource, key(name), patch);
    expect(edited[part]).not.toEqual(before[part]);
    await eventually(async () => expect((await read(resource, name))[part]).toEqual(before[part]));
    await eventually(() => db.query('select 1'));
  });

  test('a child that loses its labels gets them back', async () => {
    await client.patch(ServiceAccount, key('db'), { metadata: { labels: null } });
    await eventually(async () => expect((await read(ServiceAccount, 'db')).metadata.labels?.cluster).toBe('db'));
  });

  test.each(['db-app', 'db.instance'])('the Secret %s comes back with the same password', async (name) => {
    const { password } = await db.credentials();
    await client.delete(Secret, key(name));
    await eventually(async () => expect(await read(Secret, name)).toBeDefined());
    expect((await db.credentials()).password).toBe(password);
    await eventually(() => db.query('select 1'));
  });

  test('with every Secret gone at once, new ones work for logging in, and replication goes on', async () => {
    const before = await db.credentials();
    await db.change({ paused: true });
    try {
      await db.condition('Paused', { status: 'True' });
      for (const name of ['db-app', 'db.instance', 'db.ca']) await client.delete(Secret, key(name));
    } finally {
      await db.change({ paused: null });
    }
    const after = await eventually(() => db.credentials());
    expect(after.password).not.toBe(before.password);
    expect(after['ca.crt']).not.toBe(before['ca.crt']);
    await eventually(() => db.query('create table if not exists renewed ()'));
    await eventually(() => db.query('select from renewed', 'ro'));
    await expect(db.connect('rw', { password: before.password })).rejects.toMatchObject({ code: '28P01' });
  });

  test('the Lease comes back without permission to start empty, and the instances rebuild its record', async () => {
    await db.settled();
    const { systemId } = await db.record();
    await client.delete(Lease, db.key);
    await eventually(async () => expect(await db.record()).toMatchObject({ systemId, rebuilt: false }));
    await db.settled();
    await eventually(async () => expect(await db.query('select v from t')).toEqual([{ v: 'first' }]));
  });
});

describe('scaling', () => {
  test('a fourth instance streams', async () => {
    await ensureThreeInstances();
    expect((await scaleTo(4)).status!.readyInstances).toBe(4);
    await db.query(`create table streamed as select 'fourth' as v`);
    await eventually(async () =>
      expect(await db.query('table t union all table streamed', { pod: 'db-3' })).toHaveLength(2),
    );
  });

  test('instances leave the record before their pods go, and their PVCs stay', async () => {
    await scaleTo(4);
    await scaleTo(2);
    expect((await db.pods()).map(({ metadata }) => metadata.name)).toEqual(['db-0', 'db-1']);
    expect((await db.record()).members.map(({ id }) => getMemberPod(id)).sort()).toEqual(['db-0', 'db-1']);
    expect(await claimNames()).toHaveLength(4);
    await db.query(`create table written as select 'second' as v`);
  });

  test('under the policy Delete, those PVCs go', async () => {
    if ((await claimNames()).length < 4) await scaleTo(4);
    await scaleTo(2);
    expect(await claimNames()).toHaveLength(4);
    await db.change({ deletionPolicy: 'Delete' });
    await eventually(async () => expect(await claimNames()).toEqual(['data-db-0', 'data-db-1']));
  });
});

describe('a change of the spec', () => {
  test('a new port and DNS name reach clients at once, while the pods wait for the window', async () => {
    const before = await podUids(db);
    await db.change({
      networking: { port: 6543, dnsNames: ['db.example.com'] },
      maintenance: { window: closedWindow() },
    });
    try {
      await db.settled();
      await db.condition('ChangesPending', { status: 'True', reason: 'OutsideMaintenanceWindow' });
      const { port, 'ca.crt': ca } = await db.credentials();
      expect([port, (await read(Service, 'db-rw')).spec.ports[0].port]).toEqual(['6543', 6543]);
      await eventually(() => db.query('select 1', 'rw', { ssl: { ca, servername: 'db.example.com' } }));
      const certificate = Buffer.from((await read(Secret, 'db.instance')).data['tls.crt'], 'base64');
      expect(new X509Certificate(certificate).checkHost('db.example.com')).toBeDefined();
      expect(await podUids(db)).toEqual(before);
    } finally {
      await db.change({ networking: null });
    }
    await db.condition('ChangesPending', { status: 'False' });
  });

  test('a setting that needs no restart takes effect', async () => {
    await db.change({ parameters: { work_mem: '7MB' } });
    await db.settled();
    await eventually(async () => expect(await db.query('show work_mem')).toEqual([{ work_mem: '7MB' }]));
  });
});
