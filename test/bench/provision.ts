import { parseArgs } from 'node:util';
import { Informer } from '../../kube/informer';
import type { KubeObject, Resource } from '../../kube/objects';
import { Lease, Namespace, Pod } from '../../kube/resources';
import { hasDatabaseStarted, parseLeaseRecord, parsePodReport } from '../../lib/api/derive/instances';
import { client } from '../support/client';
import { Clusters, Database } from '../support/database';
import { eventually } from '../support/eventually';
import { findFreePort } from '../support/free-port';
import { untilHealthy } from '../support/instances';
import { uniqueName } from '../support/namespaces';
import { markdownTable, median, progress, type Report } from './benchmark';
import { withPlainPostgres } from './plain-postgres';

const VERSION = '16';
const TARGET_RATIO = 2;

/** The milestones of a new cluster, in the order in which it reaches them. */
const MILESTONES = {
  pods: 'The three pods exist',
  scheduled: 'Kubernetes has bound their volumes and scheduled them',
  started: "The first instance's container runs",
  joined: 'Its agent is in the record',
  created: 'It has created the database',
  primary: 'It is the primary',
  streaming: 'Both standbys report that they stream',
  ready: 'The status says that three are ready',
} as const;

type Milestone = keyof typeof MILESTONES;
/** Seconds since the apply. */
type Timeline = Record<Milestone, number>;

export async function run(args: string[]): Promise<Report> {
  const runs = Number(parseArgs({ args, options: { runs: { type: 'string', default: '7' } } }).values.runs);
  if (!Number.isInteger(runs) || runs < 1) throw new Error('--runs takes a whole number above 0.');
  const namespace = uniqueName('bench');
  await client.create(Namespace, { metadata: { name: namespace } });
  const ours: Timeline[] = [];
  const scripted: number[] = [];
  try {
    // Round 0 is not counted: it would include fetching the programs, and reading them from disk.
    for (let round = 0; round <= runs; round++) {
      const seconds = await timeScript();
      const timeline = await timeCluster(new Database(namespace, `db${round}`));
      progress(JSON.stringify({ round, script: seconds, ...timeline }));
      if (round === 0) continue;
      scripted.push(seconds);
      ours.push(timeline);
    }
  } finally {
    await client.delete(Namespace, { name: namespace });
  }

  const at = (milestone: Milestone): number[] => ours.map((timeline) => timeline[milestone]);
  const spread = (values: number[]): string[] =>
    [median(values), Math.min(...values), Math.max(...values)].map((value) => value.toFixed(2));
  const ratio = median(at('ready')) / median(scripted);
  const table = markdownTable([
    [`Seconds, ${runs} runs`, 'Median', 'Best', 'Worst'],
    ...Object.entries(MILESTONES).map(([milestone, title]) => [title, ...spread(at(milestone as Milestone))]),
    ['The script', ...spread(scripted)],
  ]);
  const verdict = `Howdah takes ${ratio.toFixed(2)} times as long as the script. The target is at most ${TARGET_RATIO}.`;
  return { figures: { ratio, howdah: ours, script: scripted }, text: `${table}\n\n${verdict}`, sound: true };
}

/**
 * Times the creation of a cluster. It uses watches, because polling would add to the time and take CPU from the
 * cluster.
 */
async function timeCluster(db: Database): Promise<Timeline> {
  const createInformer = <T extends KubeObject>(resource: Resource<T>): Informer<T> =>
    new Informer(client, resource, { namespace: db.namespace });
  const clusters = createInformer(Clusters);
  const pods = createInformer(Pod);
  const leases = createInformer(Lease);
  const reached: Partial<Timeline> = {};
  let since = NaN;
  function recordMilestones(): void {
    const instances = [0, 1, 2].flatMap((at) => pods.get({ ...db.key, name: `${db.name}-${at}` }) ?? []);
    const record = parseLeaseRecord(leases.get(db.key));
    const now: Record<Milestone, unknown> = {
      pods: instances.length === 3,
      scheduled: instances.filter(({ spec }) => spec?.nodeName).length === 3,
      started: instances[0] && hasDatabaseStarted(instances[0]),
      joined: record?.members.some(({ id }) => id.startsWith(`${db.name}-0/`)),
      created: record?.candidate,
      primary: record?.primary,
      streaming: instances.filter((pod) => parsePodReport(pod)?.state === 'Streaming').length === 2,
      ready: clusters.get(db.key)?.status?.readyInstances === 3,
    };
    for (const [milestone, holds] of Object.entries(now)) {
      if (holds) reached[milestone as Milestone] ??= Math.round(performance.now() - since) / 1000;
    }
  }
  try {
    for (const each of [clusters, pods, leases]) each.onChange(recordMilestones);
    await Promise.all([clusters.start(), pods.start(), leases.start()]);
    since = performance.now();
    await db.declare({
      instances: 3,
      version: VERSION,
      storage: { size: '10Gi' },
      resources: {},
      deletionPolicy: 'Delete',
    });
    await eventually(
      () => {
        const missing = Object.keys(MILESTONES).filter((milestone) => !(milestone in reached));
        if (missing.length > 0) throw new Error(`${db.name} has not reached these: ${missing.join(', ')}.`);
      },
      { timeoutMs: 180_000 },
    );
  } finally {
    for (const each of [clusters, pods, leases]) each.stop();
  }
  await untilHealthy(db);
  await db.query('create table proof ()');
  await db.remove();
  return reached as Timeline;
}

/**
 * Times the shortest script that gives the same three servers. It copies both standbys at once, and has no TLS, pods or
 * API server to wait for.
 */
async function timeScript(): Promise<number> {
  const [primary, ...standbys] = [await findFreePort(), await findFreePort(), await findFreePort()];
  const script = `
    export PGHOST=127.0.0.1 PGPORT=${primary} PGUSER=postgres
    initdb -D primary -U postgres --auth=trust --data-checksums --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8
    cat >>primary/postgresql.conf <<END
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
shared_buffers = 256MB
wal_log_hints = on
END
    pg_ctl start -D primary -l primary.log
    psql -Xq -v ON_ERROR_STOP=1 -c "create role app login password 'app'" -c 'create database app owner app' \\
      -c "alter system set synchronous_standby_names = 'ANY 1 (*)'" -c 'select pg_reload_conf()'
    for port in ${standbys.join(' ')}; do
      (pg_basebackup -D standby$port -R -C -S standby$port --checkpoint=fast &&
        PGPORT=$port pg_ctl start -D standby$port -l standby$port.log) &
      copies+=($!)
    done
    for copy in "\${copies[@]}"; do wait $copy; done
    until [ "$(psql -XAtc "select count(*) from pg_stat_replication where state = 'streaming'")" = 2 ]; do
      ((SECONDS < 120))
      sleep 0.01
    done`;
  return withPlainPostgres(VERSION, async (shell) => {
    const since = performance.now();
    await shell(script);
    return Math.round(performance.now() - since) / 1000;
  });
}
