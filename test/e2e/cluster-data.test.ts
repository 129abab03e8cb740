import { spawn } from 'node:child_process';
import { chownSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Lease, PersistentVolume, PersistentVolumeClaim, Secret } from '../../kube/resources';
import { client } from '../support/client';
import { Clusters, Database } from '../support/database';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import { eventReasons } from '../support/tenants';

const namespace = useNamespace('cluster-data');
const db = new Database(namespace, 'db');
const claim = { name: 'data-db-0', namespace };
const spec = { resources: { requests: { cpu: '50m', memory: '1Gi' } } };
const RETAINED = [
  'lease.coordination.k8s.io/db',
  'persistentvolumeclaim/data-db-0',
  'secret/db-app',
  'secret/db.ca',
  'secret/db.instance',
];

async function children(): Promise<string[]> {
  const kinds = 'statefulset,pod,pvc,service,secret,configmap,lease,pdb,serviceaccount,role,rolebinding';
  const names = await kubectl(['get', kinds, '-n', namespace, '-l', 'database.company.com/cluster=db', '-o', 'name']);
  return names.split('\n').filter(Boolean).sort();
}

// Each test begins with a database that runs, has a row, and retains its data.
beforeEach(async () => {
  if (await db.isDeclared()) await db.change({ deletionPolicy: null });
  await db.create(spec);
  await eventually(async () => expect((await db.get()).metadata.finalizers ?? []).toEqual([]));
  await eventually(() => db.query(`create table if not exists t as select 'kept' as v`));
});

test('a parallel query gets more than 64 MB of shared memory', async () => {
  const { containers, volumes } = (await db.pods())[0]!.spec!;
  const mount = containers[0]!.volumeMounts!.find(({ mountPath }) => mountPath === '/dev/shm');
  expect(volumes!.find(({ name }) => name === mount?.name)).toMatchObject({ emptyDir: { medium: 'Memory' } });
  const [row] = await db.query(`
    create unlogged table wide as select i, repeat('x', 1500) as filler from generate_series(1, 50000) i;
    analyze wide;
    set work_mem = '200MB'; set parallel_setup_cost = 0; set parallel_tuple_cost = 0;
    set enable_mergejoin = off; set enable_nestloop = off;
    explain (analyze, timing off, format json) select count(*) from wide a join wide b on a.i = b.i and a.filler >= b.filler
  `);
  const nodes = (node: any): any[] => [node, ...(node.Plans ?? []).flatMap(nodes)];
  const hash = nodes(row['QUERY PLAN'][0].Plan).find((node) => node['Node Type'] === 'Hash');
  expect(hash['Parallel Aware']).toBe(true);
  expect(hash['Peak Memory Usage']).toBeGreaterThan(64 * 1024);
  await db.query('drop table wide');
});

test('the budget lets a lone instance be evicted', async () => {
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'db-0', namespace } };
  const evict = { method: 'POST' as const, path: `/api/v1/namespaces/${namespace}/pods/db-0/eviction`, body };
  const answer = await eventually(() => client.request({ ...evict, query: { dryRun: 'All' } }));
  expect(answer).toMatchObject({ status: 'Success' });
});

describe('Retain', () => {
  test('needs no finalizer, keeps the data through a foreground deletion, and adopts it again', async () => {
    const before = await db.credentials();
    expect((await db.get()).metadata.finalizers).toBeUndefined();
    await client.delete(Clusters, db.key, { propagationPolicy: 'Foreground' });
    await eventually(async () => expect(await children()).toEqual(RETAINED));
    await eventually(async () => expect(await client.get(Clusters, db.key)).toBeUndefined());

    const adopter = await db.create(spec);
    expect(await db.credentials()).toEqual(before);
    expect(await eventually(() => db.query('select v from t'))).toEqual([{ v: 'kept' }]);
    await eventually(async () => expect(await eventReasons(adopter)).toContain('DataAdopted'));
  });

  sandboxOnly(
    'with its Lease gone too, and a postmaster.pid that names another process, the data still starts',
    async () => {
      await db.remove();
      await client.delete(Lease, db.key);
      const { volumeName } = (await client.get(PersistentVolumeClaim, claim))!.spec!;
      const pgdata = path.join(
        (await client.get(PersistentVolume, { name: volumeName! }))!.spec!.local!.path,
        'pgdata',
      );
      // PostgreSQL itself ignores a PID that belongs to another user, so this process has the same owner as the data.
      const { uid, gid } = statSync(pgdata);
      const bystander = spawn('sleep', ['300'], { uid, gid, cwd: '/', stdio: 'ignore' });
      try {
        const file = path.join(pgdata, 'postmaster.pid');
        writeFileSync(file, `${bystander.pid}\n${pgdata}\n1700000000\n5432\n`);
        chownSync(file, uid, gid);
        await db.create(spec);
        expect(await eventually(() => db.query('select v from t'))).toEqual([{ v: 'kept' }]);
        expect([bystander.exitCode, bystander.signalCode]).toEqual([null, null]);
      } finally {
        bystander.kill();
      }
    },
  );
});

describe('Delete', () => {
  test('has a finalizer only while the policy is Delete', async () => {
    await db.change({ deletionPolicy: 'Delete' });
    await eventually(async () => expect((await db.get()).metadata.finalizers).toHaveLength(1));
    await db.change({ deletionPolicy: 'Retain' });
    await eventually(async () => expect((await db.get()).metadata.finalizers ?? []).toEqual([]));
  });

  test('stays and says why while a PVC cannot be deleted, then leaves nothing, and starts empty when declared again', async () => {
    await db.change({ deletionPolicy: 'Delete' });
    await eventually(async () => expect((await db.get()).metadata.finalizers).toHaveLength(1));
    const hold = (finalizers: object) =>
      client.patch(PersistentVolumeClaim, claim, { metadata: finalizers }, { type: 'strategic' });
    await hold({ finalizers: ['example.com/hold'] });
    try {
      await client.delete(Clusters, db.key);
      await db.condition('Progressing', {
        reason: 'Deleting',
        message: expect.stringContaining('data-db-0 (example.com/hold)'),
      });
      expect(await client.get(Secret, { name: 'db-app', namespace })).toBeDefined();
    } finally {
      await hold({ '$deleteFromPrimitiveList/finalizers': ['example.com/hold'] });
    }
    await eventually(async () => expect(await children()).toEqual([]));
    await eventually(async () => expect(await client.get(Clusters, db.key)).toBeUndefined());

    await db.create(spec);
    expect(await eventually(() => db.query(`select to_regclass('t') as t`))).toEqual([{ t: null }]);
  });
});

test('a person who deletes the resource, its PVCs and its Lease starts afresh', async () => {
  const { systemId } = await db.record();
  await client.delete(Clusters, db.key);
  await kubectl(['delete', 'pvc,lease', '-n', namespace, '-l', 'database.company.com/cluster=db', '--wait=false']);
  await db.create(spec);
  expect((await db.record()).systemId).not.toBe(systemId);
});
