// Tests the mode Apply on one plain server. A new AdvisorSession stands for a restarted agent, or for a new primary.
import { analyse } from '../../agent/features/advisor/analysis';
import { AdvisorSession } from '../../agent/features/advisor/session';
import type { AdvisorConfig } from '../../lib/api/wire/advisor';
import { ensureDebianPostgreSQL } from '../../sandbox/tools/catalog';
import { AdvisedServer, SEARCH_PATH, table, times } from '../agent/features/advisor/advised-server';
import { eventually } from '../support/eventually';

const server = new AdvisedServer(15);
/** Returns a window of one minute, three days from now. */
const closedWindow = (): string => {
  const day = new Date(Date.now() + 72 * 3_600_000).toUTCString().slice(0, 3);
  return `${day}:00:00-${day}:00:01`;
};
const LOOKUP = `select * from t where note = 'hush'`;
const asApp = (...sql: string[]) => server.run('app', 'shop', ...sql);
const asSuperuser = (...sql: string[]) => server.run('postgres', 'postgres', ...sql);
const indexes = () =>
  asApp(`select relname as name, indisvalid as valid from pg_index join pg_class c on c.oid = indexrelid
    where relnamespace = 'public'::regnamespace order by 1`);
const OWN = { name: expect.stringMatching(/^howdah_t_note_[0-9a-f]{12}$/), valid: true };
const DROPPING_NAME = /^howdah_dropping_\d+$/;

let config: AdvisorConfig | undefined;
let paused: boolean;
let events: string[];
let requests = 0;
let end: AbortController;
let session: AdvisorSession;

function startSession(analyst = analyse): void {
  end = new AbortController();
  const deps = {
    ...{ server, analyse: analyst, config: () => config, paused: () => paused, searchPath: () => SEARCH_PATH },
    request: () => String(requests),
    disk: async () => ({ freeBytes: 2 ** 30, volumeBytes: 2 ** 30 }),
    event: (reason: string, message: string) => void events.push(`${reason}: ${message}`),
  };
  session = new AdvisorSession(deps, true, end.signal);
}

async function pass() {
  requests += 1;
  await session.pass();
  return session.report()!;
}

/** Starts a pass whose build stands still behind an open transaction, with its index there and invalid. */
async function stalledBuild() {
  const writer = await server.connect('app', 'shop');
  await writer.query('begin; lock t in row exclusive mode');
  const passing = pass().catch((error: unknown) => error);
  await eventually(async () => expect(await indexes()).toEqual([{ ...OWN, valid: false }]));
  return { passing, release: () => writer.end() };
}

beforeAll(async () => server.start(await ensureDebianPostgreSQL('15')));
afterAll(() => server.stop());
beforeEach(async () => {
  await asSuperuser('drop database if exists shop with (force)', 'drop schema if exists howdah cascade');
  await server.createDatabase('shop');
  await asApp(table('t', 100_000), ...times(5, LOOKUP));
  config = { apply: true, intervalMs: 3_600_000, budgetBytes: 2 ** 30, trialMs: 1, unusedAfterMs: 1 };
  paused = false;
  events = [];
  startSession();
});
afterEach(() => {
  // A test that fails may leave a pass running.
  end.abort();
  expect(JSON.stringify([events, session.report()])).not.toContain('hush');
});

test('builds an index, measures its gain under another agent, and keeps it', async () => {
  expect(await pass()).toMatchObject({ recommendations: [], built: [{ state: 'OnTrial', columns: ['note'] }] });
  startSession();
  await asApp(...times(20, LOOKUP));
  await eventually(async () => expect((await pass()).built).toMatchObject([{ state: 'Kept' }]));
  expect(session.report()!.built![0]!.measuredGainPercent).toBeGreaterThan(10);
  expect(await indexes()).toEqual([OWN]);
  expect(events.map((event) => event.split(':')[0])).toEqual(['IndexRecommended', 'IndexBuilt', 'IndexKept']);
});

/** Makes the statement's calls slower than before, whatever the index does. */
async function slowCalls(): Promise<void> {
  const [holder, ...callers] = await Promise.all(times(6, '').map(() => server.connect('app', 'shop')));
  await holder!.query('select pg_advisory_lock(1)');
  const calls = callers.map((caller) => caller.query(WAITING).then(() => caller.end()));
  await holder!.query('select pg_sleep(2)');
  await Promise.all([holder!.end(), ...calls]);
}
const WAITING = `select pg_advisory_xact_lock_shared(1), (select id from t where note = 'hush')`;

async function buildForWaiting(): Promise<string> {
  await asApp('drop table t', table('t', 100_000), ...times(5, WAITING));
  const [built] = (await pass()).built!;
  expect(built).toMatchObject({ state: 'OnTrial' });
  return built!.name;
}

test('drops its index when there is no gain, not while paused, and does not build it again', async () => {
  await buildForWaiting();
  await asApp('create index howdah_t_b_0123456789ab on t (b)');
  await slowCalls();
  paused = true;
  expect((await pass()).built).toMatchObject([{ state: 'OnTrial' }]);
  paused = false;
  expect((await pass()).built).toMatchObject([{ state: 'Dropped', message: expect.stringContaining('more time') }]);
  startSession();
  await asApp(...times(5, LOOKUP));
  expect(await pass()).toMatchObject({ recommendations: [], built: [{ state: 'Dropped' }] });
  expect(await indexes()).toEqual([{ name: 'howdah_t_b_0123456789ab', valid: true }]);
});

test("leaves an index that has taken its own one's name", async () => {
  const name = await buildForWaiting();
  await asApp(`drop index ${name}; create index ${name} on t (note)`);
  await slowCalls();
  expect((await pass()).built).toMatchObject([{ state: 'Dropped', message: expect.stringContaining('Somebody else') }]);
  expect(await indexes()).toEqual([OWN]);
});

test("leaves an index that takes its own one's name while the drop waits", async () => {
  const name = await buildForWaiting();
  await slowCalls();
  const migration = await server.connect('app', 'shop');
  await migration.query(`begin; drop index ${name}; create index ${name} on t (b)`);
  const passing = pass();
  const waiting = `select from pg_stat_activity where wait_event_type = 'Lock' and query ~ '(alter|drop) index'`;
  await eventually(async () => expect(await asSuperuser(waiting)).toHaveLength(1));
  await migration.query('commit').finally(() => migration.end());
  await passing;
  expect(await indexes()).toEqual([OWN]);
});

test('does not build again what the user has dropped', async () => {
  await asApp(`drop index ${(await pass()).built![0]!.name}`);
  expect((await pass()).built).toMatchObject([{ state: 'Dropped' }]);
  expect(await indexes()).toEqual([]);
});

test('leaves an index that has taken the name of a build which was interrupted', async () => {
  const name = await buildForWaiting();
  await asApp(`drop index ${name}; create table u (x int); create index ${name} on u (x)`);
  await asSuperuser(`update howdah.advisor_indexes set entry = entry #- '{parts,0,oid}' || '{"state": "Building"}'`);
  config = { ...config!, apply: false };
  expect((await pass()).built).toMatchObject([{ state: 'Failed' }]);
  expect(await indexes()).toEqual([OWN]);
});

test('finishes a drop that was interrupted', async () => {
  await buildForWaiting();
  await slowCalls();
  const reader = await server.connect('app', 'shop');
  await reader.query('begin; lock t in access share mode');
  const passing = pass().catch(() => undefined);
  await eventually(async () =>
    expect(await indexes()).toEqual([{ name: expect.stringMatching(DROPPING_NAME), valid: false }]),
  );
  end.abort();
  await passing;
  await asSuperuser(
    `select pg_terminate_backend(pid) from pg_stat_activity where application_name ~ '^howdah-advisor'`,
  );
  await reader.end();
  startSession();
  expect((await pass()).built).toMatchObject([{ state: 'Dropped' }]);
  expect(await indexes()).toEqual([]);
});

test.each<[string, () => void, RegExp]>([
  ['outside the window', () => (config = { ...config!, window: closedWindow() }), /window .* opens at/],
  ['while paused', () => (paused = true), /paused/],
  ['beyond its budget', () => (config = { ...config!, budgetBytes: 2 ** 20 }), /diskBudget/],
])('builds nothing %s, and says why', async (_, arrange, why) => {
  arrange();
  expect(await pass()).toMatchObject({ recommendations: [{ waiting: expect.stringMatching(why) }], built: [] });
  expect(await indexes()).toEqual([]);
});

test('gives up a build when the window closes, leaves no invalid index, and waits before it tries again', async () => {
  const { passing, release } = await stalledBuild();
  config = { ...config!, window: closedWindow() };
  await eventually(() => expect(session.report()!.built).toMatchObject([{ state: 'Dropping' }]));
  await release();
  await passing;
  config = { ...config, window: undefined };
  expect(await pass()).toMatchObject({
    built: [{ state: 'Failed', message: 'Its build was given up: the maintenance window closed.' }],
    recommendations: [{ waiting: expect.stringContaining('waits until') }],
  });
  expect(await indexes()).toEqual([]);
});

test('removes the invalid index of an agent that was killed, even with the advisor turned off since', async () => {
  const { passing, release } = await stalledBuild();
  end.abort();
  expect(await passing).toMatchObject({ name: 'AbortError' });
  config = undefined;
  startSession();
  const recovery = pass();
  const state = `select entry->>'state' as state from howdah.advisor_indexes`;
  await eventually(async () => expect(await asSuperuser(state)).toEqual([{ state: 'Dropping' }]));
  await release();
  await recovery;
  expect([await indexes(), await asSuperuser(state)]).toEqual([[], [{ state: 'Failed' }]]);
});

test('ends its build when the mode is turned off, also where statements are not tracked', async () => {
  await asSuperuser('alter database shop set track_activities = off');
  const { passing, release } = await stalledBuild();
  config = undefined;
  await eventually(async () =>
    expect(await indexes()).toEqual([{ name: expect.stringMatching(DROPPING_NAME), valid: false }]),
  );
  await release();
  await passing;
  expect(await indexes()).toEqual([]);
  expect(events.at(-1)).toMatch(/^IndexBuildFailed.*the mode was changed/);
});

test('gives way to a migration, behind which every query would wait', async () => {
  // A build waits for an older snapshot, which holds no lock on the table.
  const reader = await server.connect('app', 'shop');
  await reader.query('begin isolation level repeatable read; select 1');
  const passing = pass();
  await eventually(async () => expect(await indexes()).toEqual([{ ...OWN, valid: false }]));
  await asApp(`set lock_timeout = '20s'`, 'alter table t add extra int');
  await reader.end();
  expect((await passing).built).toMatchObject([{ state: 'Failed', message: expect.stringContaining('held up') }]);
  expect(await indexes()).toEqual([]);
});

test('leaves an index that could refuse a write to the user, and says why', async () => {
  await asApp('alter table t alter note type text; analyze t');
  const waiting = expect.stringContaining('whose writes it could make fail');
  expect(await pass()).toMatchObject({ built: [], recommendations: [{ columns: ['note'], waiting }] });
  await asApp(`insert into t (note) select string_agg(md5(n::text), '') from generate_series(1, 200) n`);
});

test.each([
  ['its column was widened', 'alter table t alter note type text', []],
  ['the user has built it', 'create index theirs on t (note)', [{ name: 'theirs', valid: true }]],
  ['its table is gone', 'drop table t', []],
])('builds nothing if since the analysis %s', async (_, sql, expected) => {
  startSession(async (analysisRequest) => analyse(analysisRequest).finally(() => asApp(sql)));
  expect(await pass()).toMatchObject({ built: [], recommendations: [], obstacle: undefined });
  expect(await indexes()).toEqual(expected);
});

test("does not call a user's index a duplicate of one that is still on trial", async () => {
  await pass();
  await asApp('create index theirs on t (note)');
  expect(await pass()).toMatchObject({ built: [{ state: 'OnTrial' }], duplicates: [] });
  await asSuperuser(`update howdah.advisor_indexes set entry = entry || '{"state": "Kept"}'`);
  expect((await pass()).duplicates).toMatchObject([{ index: 'public.theirs' }]);
});

test('builds on each partition of a partitioned table', async () => {
  await asApp(
    'create table p (like t) partition by hash (id)',
    ...[0, 1].map((n) => `create table p${n} partition of p for values with (modulus 2, remainder ${n})`),
    'insert into p table t; drop table t; analyze p',
  );
  // Otherwise the load would count among the table's writes, and outweigh the lookups.
  await server.run('postgres', 'shop', 'create extension pg_stat_statements', 'select pg_stat_statements_reset()');
  await asApp(...times(5, LOOKUP.replace('from t', 'from p')));
  expect((await pass()).built).toMatchObject([{ table: 'public.p', state: 'OnTrial' }]);
  expect(await indexes()).toEqual([0, 1].map((n) => ({ name: expect.stringContaining(`howdah_p${n}_`), valid: true })));
  expect((await pass()).recommendations).toEqual([]);
});

test('touches nothing that a later release has recorded', async () => {
  await pass();
  await asSuperuser(`update howdah.advisor_indexes set entry = entry || '{"format": 2, "state": "Dropping"}'`);
  await expect(pass()).rejects.toThrow('newer version');
  expect(session.report()!.obstacle).toMatchObject({ reason: 'Failed', message: expect.stringContaining('format 2') });
  expect(await indexes()).toEqual([OWN]);
});

test('reports nothing new while no statement runs', async () => {
  config = { ...config!, apply: false, intervalMs: 0 };
  const first = await pass();
  await session.pass();
  expect(session.report()).toEqual(first);
  await asApp(LOOKUP);
  await session.pass();
  expect(session.report()!.analyzedAt).not.toBe(first.analyzedAt);
});

test('skips a statement whose planning takes too long, and ends a session that will not be cancelled', async () => {
  config = { ...config!, apply: false };
  const define = (body: string) =>
    asApp(`create or replace function f() returns int immutable language plpgsql as $$ begin ${body}; end $$`);
  await define('return 1');
  await asApp('select f()');
  await define('perform pg_sleep(600)');
  expect(await pass()).toMatchObject({ skippedStatements: 1, recommendations: [{ columns: ['note'] }] });
  await define('loop begin perform pg_sleep(600); exception when query_canceled then null; end; end loop');
  expect((await pass()).obstacle).toMatchObject({ reason: 'Incomplete', message: expect.stringContaining('of shop') });
  const sleeping = `select from pg_stat_activity where wait_event = 'PgSleep'`;
  await eventually(async () => expect(await asSuperuser(sleeping)).toEqual([]));
});
