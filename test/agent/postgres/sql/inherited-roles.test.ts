import { AccessReconciler } from '../../../../agent/features/access/reconciler';
import { keepInheritedLogins } from '../../../../agent/postgres/sql/inherited-roles';
import { withSuperuserSession } from '../../../../agent/postgres/sql/superuser-session';
import type { AccessConfig } from '../../../../lib/api/wire/access';
import type { LoginInUse } from '../../../../lib/api/wire/logins';
import { ScratchServer } from '../scratch-server';

jest.setTimeout(120_000);

const server = new ScratchServer(16);
const { signal } = new AbortController();
const REFUSED = { code: '28P01' };

const login = (cluster: string, role: string, name = role): LoginInUse => {
  return { role, name, password: `${name} of ${cluster}`, id: `${cluster} ${name}` };
};
const logsIn = (who: LoginInUse) => server.ask(who, 'app', 'select 1');

function buildAccess(logins: LoginInUse[]): AccessConfig {
  const names = [...new Set(logins.map(({ role }) => role))];
  const grants = [{ database: 'app', access: 'ReadOnly' as const }];
  return { method: 'scram-sha-256', databases: [], roles: names.map((name) => ({ name, grants })) };
}

async function apply(...logins: LoginInUse[]): Promise<void> {
  const pass = new AccessReconciler(server);
  const report = await pass
    .run({ generation: 1, config: buildAccess(logins), logins }, signal)
    .finally(() => pass.close());
  expect(report.problems).toEqual([]);
}

const becomeCopy = (clusterUid: string, ...logins: LoginInUse[]) =>
  withSuperuserSession(server, 'postgres', (session) =>
    keepInheritedLogins(session, { clusterUid, access: buildAccess(logins) }, signal),
  );

beforeAll(() => server.start('of the application'));
afterAll(() => server.stop());

test('a copy keeps the logins that only its source declared, until its own spec takes them over', async () => {
  const reports = login('source', 'reports');
  const reportsAlt = login('source', 'reports', 'reports.alt');
  const appAlt = login('source', 'app', 'app.alt');
  await apply(login('source', 'app'), appAlt, reports, reportsAlt);

  const app = login('copy', 'app');
  expect(await becomeCopy('copy', app)).toEqual(['reports', 'reports.alt']);
  await apply(app);
  expect(await Promise.all([app, reports, reportsAlt].map(logsIn))).toEqual([1, 1, 1]);
  await expect(logsIn(appAlt)).rejects.toMatchObject(REFUSED);

  await apply(app, login('copy', 'reports'));
  expect(await logsIn(login('copy', 'reports'))).toBe(1);
  for (const old of [reports, reportsAlt]) await expect(logsIn(old)).rejects.toMatchObject(REFUSED);
});

test("a role that the copy's spec has removed is closed, even if another member becomes the primary at that moment", async () => {
  const app = login('promoted', 'app');
  const leaver = login('promoted', 'leaver');
  await becomeCopy('promoted', app);
  await apply(app, leaver);
  expect(await becomeCopy('promoted', app)).toEqual([]);
  await apply(app);
  await expect(logsIn(leaver)).rejects.toMatchObject(REFUSED);
});
