// Tests parameters that a spec may set, and that would keep the agent from seeing or reaching its server.
import { parametersSchema } from '../../../../lib/api/v1/cluster/parameters';
import { AgentInstance, QUICKLY } from '../../../support/agent-instance';
import { eventually } from '../../../support/eventually';

jest.setTimeout(120_000);

const parameters = {
  track_activities: 'off',
  track_counts: 'off',
  log_min_messages: 'panic',
  update_process_title: 'off',
  db_user_namespace: 'on',
  pre_auth_delay: 60,
  idle_session_timeout: 1,
  standard_conforming_strings: 'off',
  quote_all_identifiers: 'on',
  datestyle: 'German',
  work_mem: '64kB',
  temp_file_limit: 0,
  max_standby_streaming_delay: -1,
};
const primary = new AgentInstance(16);

beforeAll(() => primary.create({ parameters }));
afterAll(() => primary.close());

test('the spec is valid, and the agent probes the server and reports on it', async () => {
  expect(parametersSchema.safeParse(parameters).success).toBe(true);
  expect(await primary.call('probe')).toMatchObject({ kind: 'primary' });
  await primary.configure({ parameters });
  expect(await primary.call('facts')).not.toHaveProperty('configurationError');
  expect(await primary.ask('show work_mem')).toBe('64kB');
});

test("clients' sessions are tracked and counted", async () => {
  const client = await primary.connect();
  await client.query('begin; create table counted (); insert into counted default values');
  const seen = `select state from pg_stat_activity where usename = 'app' and xact_start is not null`;
  expect(await primary.ask(seen)).toBe('idle in transaction');
  expect((await client.query("select pg_stat_get_xact_tuples_inserted('counted'::regclass)::int as n")).rows).toEqual([
    { n: 1 },
  ]);
  await client.end();
});

test("the server's warnings reach the log, whatever log level the spec and the agent have", async () => {
  await primary.call('setLogLevel', 'error');
  await primary.ask("do $$ begin raise warning 'heard'; end $$");
  await eventually(() => expect(primary.lines).toContainEqual(expect.objectContaining({ msg: 'heard' })), QUICKLY);
});

test('a standby is promoted although readers with track_activities off block its replay', async () => {
  const standby = new AgentInstance(16, 'db-1');
  try {
    await primary.ask('create database untracked');
    await primary.ask('alter database untracked set track_activities = off');
    await primary.ask('create table held (n int); grant select on held to app', 'untracked');
    await standby.open({ parameters });
    await standby.operate({ kind: 'copy', upstream: primary.upstream });
    for (const user of ['app', 'postgres'] as const) {
      await (await standby.connect(user, 'untracked')).query('begin; select from held');
    }
    await primary.ask('truncate held; insert into held values (7)', 'untracked');
    const lsn = await primary.ask('select pg_current_wal_flush_lsn()');
    const received = `select pg_last_wal_receive_lsn() >= '${lsn}'`;
    await eventually(async () => expect(await standby.ask(received)).toBe(true), QUICKLY);

    await standby.takeOver('keep', 3);
    expect(await standby.ask('select n from held', 'untracked')).toBe(7);
    expect(await standby.ask('select count(*)::int from pg_stat_wal_receiver')).toBe(0);
  } finally {
    await standby.close();
  }
});
