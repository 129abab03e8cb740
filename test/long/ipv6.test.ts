import { isIPv6 } from 'node:net';
import { Client } from 'pg';
import { POOLER_PORT } from '../../lib/api/wire/pooler';
import { IP_FAMILY_ANNOTATION } from '../../sandbox/node/local-pod';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah, runHowdah } from '../support/howdah';
import { untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { isolatedOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('ipv6'), 'db');

isolatedOnly(
  'pods that are known by IPv6 alone replicate, pool, export metrics, switch over and fail over',
  async () => {
    await db.create({
      instances: 3,
      pooler: { enabled: true, instances: 1 },
      monitoring: { enabled: true, exporterImage: 'postgres-exporter:v0.10.0' },
      podMetadata: { annotations: { [IP_FAMILY_ANNOTATION]: 'IPv6' } },
    });
    const { primary } = await untilHealthy(db);
    expect((await db.record()).members.map(({ address }) => isIPv6(address))).toEqual([true, true, true]);
    await eventually(async () => {
      const metrics = await fetch(`http://[${(await primary.pod()).status!.podIP}]:9187/metrics`);
      expect(await metrics.text()).toMatch(/^pg_up 1$/m);
    });

    const [pooler] = await untilPoolerSettled(db);
    const { username: user, password, dbname: database, 'ca.crt': ca } = await db.credentials();
    const ssl = { ca, servername: `db-pooler.${db.namespace}.svc` };
    const pooled = async (sql: string) => {
      const connection = new Client({ host: pooler!.status!.podIP, port: POOLER_PORT, user, password, database, ssl });
      connection.on('error', () => undefined);
      await connection.connect();
      return connection.query(sql).finally(() => connection.end());
    };
    await pooled("create table notes (note text primary key); insert into notes values ('first')");

    expect((await howdah('switchover', db)).primary).not.toBe(primary.name);
    await pooled("insert into notes values ('switched')");

    const second = (await untilHealthy(db)).primary;
    await faults().killContainer(second.key);
    await untilPrimaryReplaced(second);
    await eventually(() => pooled("insert into notes values ('survived') on conflict do nothing"));

    const notes = "select string_agg(note, ' ' order by note) as notes from notes";
    for (const { name: pod } of (await untilHealthy(db)).standbys) {
      await eventually(async () =>
        expect(await db.query(notes, { pod })).toEqual([{ notes: 'first survived switched' }]),
      );
    }
    const psql = await runHowdah(['psql', db.name, '-n', db.namespace, '--', '-XAtc', notes]);
    expect(psql.stdout).toBe('first survived switched\n');
  },
);
