// Tests what an import and a restore do with a login that the source's spec declares, and the new cluster's spec does
// not.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { AccessReconciler } from '../../../agent/features/access/reconciler';
import type { ServerEndpoint } from '../../../agent/postgres/sql/superuser-session';
import { ensureToolkit } from '../../../sandbox/tools/catalog';
import { ScratchServer } from '../postgres/scratch-server';
import { type Agent, useFixtures } from '../sources/fixtures';
import { backUp } from '../store/local-archive';
import { LOCAL_STORE, LocalDestination } from '../store/local-destination';

jest.setTimeout(180_000);

const { startAgent } = useFixtures();
const source = new ScratchServer(16);
const folder = mkdtempSync('/tmp/howdah-archive-');
const bucket = path.join(folder, 'bucket');
const { PATH } = process.env;

/** Applies a spec with these roles. Each role may read the database `app`, and its password is its name. */
async function declareRoles(server: ServerEndpoint, ...names: string[]): Promise<void> {
  const logins = names.map((name) => ({ role: name, name, password: name, id: name }));
  const roles = names.map((name) => ({
    name,
    grants: name === 'app' ? [] : [{ database: 'app', access: 'ReadOnly' as const }],
  }));
  const pass = new AccessReconciler(server);
  const { problems } = await pass
    .run(
      { generation: 1, config: { method: 'scram-sha-256', databases: [], roles }, logins },
      AbortSignal.timeout(60_000),
    )
    .finally(() => pass.close());
  expect(problems).toEqual([]);
}

/** Logs in as `reports` with the source's password, once the new cluster has applied its own spec. */
async function logInAsReports(agent: Agent): Promise<unknown[]> {
  await declareRoles({ major: source.major, address: () => agent.address() }, 'app');
  return agent.queryAs('reports', 'select user', 'app');
}

beforeAll(async () => {
  process.env.PATH = `${path.join(await ensureToolkit(), 'bin')}:${PATH}`;
  await source.start('app');
  await declareRoles(source, 'app', 'reports');
  mkdirSync(bucket);
  await backUp(source, new LocalDestination(bucket, folder), false);
  // The agent may run as another user than the test.
  chmodSync(folder, 0o755);
  execFileSync('chmod', ['-R', 'a+rX', bucket]);
});
afterAll(() => {
  process.env.PATH = PATH;
  source.stop();
  rmSync(folder, { recursive: true });
});

test('an import keeps the login open', async () => {
  const agent = await startAgent(source);
  await agent.call('import');
  expect(await logInAsReports(agent)).toEqual([{ user: 'reports' }]);
});

test('a restore as a copy keeps the login open, and a note names it', async () => {
  const agent = await startAgent(source);
  const { notes } = await agent.call('restore', bucket, 's3://b/elsewhere');
  expect(notes).toEqual(["These logins are not in spec.roles, and keep the source's passwords: reports."]);
  expect(await logInAsReports(agent)).toEqual([{ user: 'reports' }]);
});

test("a restore from the cluster's own destination closes the login, and a note names it", async () => {
  const agent = await startAgent(source);
  const { notes } = await agent.call('restore', bucket, LOCAL_STORE.destination);
  expect(notes).toEqual(['These logins are closed, since spec.roles lists them no more: reports.']);
  await expect(logInAsReports(agent)).rejects.toMatchObject({ code: '28P01' });
});
