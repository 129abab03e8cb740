import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pod, Service } from '../../kube/resources';
import { DEFAULT_PLATFORM_NAMESPACE } from '../../lib/api/v1/names';
import { POD_NAME_LABEL } from '../../lib/api/wire/instance';
import { startWorkload, type Workload } from '../chaos/workload';
import { readLogin, Writers } from '../chaos/writers';
import { client } from '../support/client';
import { newFindingsFilter } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages, type NewEvents, recordEvents } from '../support/events';
import { eventually } from '../support/eventually';
import { between, faults, stopApiServer } from '../support/faults';
import {
  AGENT,
  ANY_POSTGRES,
  type Instance,
  POSTMASTER,
  untilHealthy,
  untilPrimaryReplaced,
} from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly, isolatedOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('failover'), 'db');

/** Whether the promise is still pending, or has failed, rather than succeeded. */
function watch(attempt: Promise<unknown>): { succeeded: boolean; ended: boolean } {
  const seen = { succeeded: false, ended: false };
  attempt.then(
    () => Object.assign(seen, { succeeded: true, ended: true }),
    () => Object.assign(seen, { ended: true }),
  );
  return seen;
}

async function strayRows(instance: Instance): Promise<string[]> {
  return (await db.query('select v from stray', { pod: instance.name })).map(({ v }) => v);
}

/** Leaves the primary with a commit that no standby has or will get. */
async function diverge(primary: Instance, value: string): Promise<void> {
  await primary.signal(/^postgres: walsender/, 'SIGSTOP');
  await db.query(`set synchronous_commit = local; insert into stray values ('${value}')`, { pod: primary.name });
}

describeSandboxOnly('a synchronous cluster under writing clients', () => {
  const onlyNew = newFindingsFilter();
  let workload: Workload;
  let newEvents: NewEvents;

  beforeAll(async () => {
    await db.create({ instances: 3, deletionPolicy: 'Delete' });
    await db.query('create table stray (v text)');
    workload = await startWorkload(db);
  });
  beforeEach(async () => {
    newEvents = await recordEvents(db);
  });
  afterEach(async () => {
    await faults().restoreAll();
    expect(onlyNew(await workload.check())).toEqual({ lost: [], rivalled: [] });
  });
  afterAll(async () => {
    const findings = await workload?.finish();
    await db.remove();
    expect(findings).toMatchObject({ lost: [], differing: [] });
  });

  test('when PostgreSQL is killed, a standby takes over, the Service follows, and events tell of it', async () => {
    const { primary } = await untilHealthy(db);
    const timeline = (await db.record()).lastTimeline + 1;
    await primary.signal(POSTMASTER, 'SIGKILL');
    const next = await untilPrimaryReplaced(primary);
    await eventually(async () => {
      const service = await client.get(Service, { ...db.key, name: 'db-rw' });
      expect(service?.spec?.selector?.[POD_NAME_LABEL]).toBe(next.name);
      expect((await db.get()).status).toMatchObject({ primary: next.name, readyInstances: 3, timeline });
      for (const reason of ['PromotingReplica', 'PrimaryFound']) {
        expect(await newEvents(reason)).toContainEqual(expect.stringContaining(next.name));
      }
      expect(await listEventMessages(db, 'FailoverDone')).toContain(
        `${next.name} has taken over from ${primary.name}.`,
      );
    });
  });

  isolatedOnly('a cut-off primary cannot commit on an open session, nor after a restart, and is rewound', async () => {
    const { primary, standbys } = await untilHealthy(db);
    const session = await db.connect({ pod: primary.name });
    await faults().cut(...between(primary.key, 'api'), ...standbys.flatMap(({ key }) => between(primary.key, key)));
    const commit = watch(session.query(`insert into stray values ('cut off')`));

    const next = await untilPrimaryReplaced(primary);
    await eventually(() => expect(commit.ended).toBe(true));
    expect(commit.succeeded).toBe(false);
    await eventually(async () =>
      expect(await listEventMessages(db, 'ConnectionFailed')).toContainEqual(
        expect.stringContaining(`has not heard from ${primary.name}`),
      ),
    );

    await faults().killContainer(primary.key);
    await eventually(async () => expect(await primary.report()).toMatchObject({ state: 'Starting', ready: false }));
    expect(await primary.pids(ANY_POSTGRES)).toEqual([]);

    await faults().heal();
    expect((await untilHealthy(db)).primary.name).toBe(next.name);
    // Nobody follows the old timeline past the fork.
    for (const instance of [primary, ...standbys]) expect(await strayRows(instance)).not.toContain('cut off');
    await eventually(async () =>
      expect(await newEvents('Rewinding')).toContainEqual(expect.stringMatching(`^${primary.name}`)),
    );
  });

  test('a primary that hangs is replaced, although its agent and WAL senders answer', async () => {
    const { primary } = await untilHealthy(db);
    await primary.signal(/^\S*postgres( -D |: (?!walsender))/, 'SIGSTOP');
    await untilPrimaryReplaced(primary);
  });

  test('readers that hold up replay on every standby do not hold up the failover', async () => {
    await db.change({ parameters: { max_standby_streaming_delay: -1, max_standby_archive_delay: -1 } });
    await db.settled();
    const { primary, standbys } = await untilHealthy(db);
    const readers = await Promise.all(standbys.map(({ name }) => db.connect({ pod: name })));
    try {
      for (const reader of readers) await reader.query('begin; select from stray');
      await db.query('truncate stray');
      await faults().freezeContainer(primary.key);
      await untilPrimaryReplaced(primary);
      for (const reader of readers) await expect(reader.query('select 1')).rejects.toThrow();
    } finally {
      for (const reader of readers) reader.connection.stream.destroy();
    }
  });

  test('with the controller down too, writes reach the new primary through the Service', async () => {
    const { primary } = await untilHealthy(db);
    for (const { metadata } of await client.list(Pod, { namespace: DEFAULT_PLATFORM_NAMESPACE })) {
      await faults().freezeContainer(metadata);
    }
    await primary.signal(POSTMASTER, 'SIGKILL');
    const { host } = await db.address({ pod: (await untilPrimaryReplaced(primary)).name });
    await eventually(async () => expect(await db.query('select host(inet_server_addr())')).toEqual([{ host }]));
  });

  test('a client that fills the lock table does not get the primary deposed', async () => {
    const { primary, term } = await untilHealthy(db);
    const session = await db.connect('rw');
    try {
      await expect(session.query('select pg_advisory_lock(i) from generate_series(1, 100000) i')).rejects.toThrow(
        /shared memory/,
      );
      // This is longer than a primary whose probes fail stays the primary.
      await sleep(6000);
    } finally {
      await session.end();
    }
    expect(await untilHealthy(db)).toMatchObject({ term, primary: { name: primary.name } });
  });

  test('a primary whose disk takes no write is replaced', async () => {
    const { primary } = await untilHealthy(db);
    const probe = path.join(await primary.volumeFolder(), 'howdah/probe');
    chmodSync(probe, 0o400);
    await untilPrimaryReplaced(primary).finally(() => chmodSync(probe, 0o600));
  });

  test('when the agent freezes, the watchdog stops PostgreSQL', async () => {
    const { primary } = await untilHealthy(db);
    const agent = await primary.signal(AGENT, 'SIGSTOP');
    await eventually(async () => expect(await primary.pids(ANY_POSTGRES)).toEqual([]));
    // The agent is the same process, so it was not a restart of the container that stopped PostgreSQL.
    expect(await primary.pids(AGENT)).toEqual(agent);
    await untilPrimaryReplaced(primary);
    await primary.signal(AGENT, 'SIGCONT');
  });

  test('when pg_rewind keeps failing, a fresh copy follows', async () => {
    const { primary } = await untilHealthy(db);
    // pg_rewind gives up on a folder that it cannot list.
    const obstacle = path.join(await primary.volumeFolder(), 'pgdata/obstacle');
    mkdirSync(obstacle, { mode: 0 });
    try {
      await diverge(primary, 'not rewound');
      await faults().freezeContainer(primary.key);
      await untilPrimaryReplaced(primary);
      await faults().killContainer(primary.key);

      await untilHealthy(db);
    } finally {
      rmSync(obstacle, { recursive: true, force: true });
    }
    expect(await strayRows(primary)).not.toContain('not rewound');
    await eventually(async () =>
      expect(await newEvents('Copying')).toContainEqual(expect.stringMatching(/3 rewinds failed/)),
    );
  });

  test('a primary whose volume is wiped comes back as a standby', async () => {
    const { primary } = await untilHealthy(db);
    await faults().wipeVolume(primary.pvcKey);
    await untilPrimaryReplaced(primary);
    expect((await untilHealthy(db)).standbys.map(({ name }) => name)).toContain(primary.name);
  });

  test('an outage of the API server causes no election, and no write fails', async () => {
    const { term } = await untilHealthy(db);
    // The client waits long, so that only a failed write counts, and not a write that is slow on a busy machine.
    const address = await db.address('rw');
    const writers = new Writers(await readLogin(db), [{ address: () => address, patienceMs: 60_000, pauseMs: 20 }]);
    await writers.nextCommit();
    const restart = await stopApiServer();
    try {
      const pastTwoTimeouts = performance.now() + 10_000;
      while ((await writers.nextCommit()).sentAt < pastTwoTimeouts);
    } finally {
      await restart();
      await writers.stop();
    }
    expect(writers.failures.filter(({ at }) => at > writers.acknowledgements[0]!.acknowledgedAt)).toEqual([]);
    expect((await untilHealthy(db)).term).toBe(term);
  });
});
