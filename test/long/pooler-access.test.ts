import type { ClientConfig } from 'pg';
import { Secret } from '../../kube/resources';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { useNamespace } from '../support/namespaces';
import { PooledWriters, untilPoolerSettled } from '../support/pooler';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('access that is taken away behind a pooler', () => {
  const db = new Database(useNamespace('pooler-access'), 'db');
  const grants = [{ database: 'app', access: 'ReadOnly' as const }];
  const passwordSecret = 'chosen-password';
  const roles = [
    { name: 'leaver', grants },
    { name: 'reader', grants },
    { name: 'chosen', grants, passwordSecret: { name: passwordSecret } },
  ];

  const setPassword = (password: string): Promise<Secret> =>
    client.apply(Secret, { metadata: { name: passwordSecret, namespace: db.namespace }, stringData: { password } });

  /** Logs in once, so that PgBouncer has the role's keys and a server connection for it. */
  function useLogin(role: string): Promise<ClientConfig> {
    return eventually(async () => {
      const { data } = (await client.get(Secret, { name: `db-${role}`, namespace: db.namespace }))!;
      const login = { user: atob(data!.username!), password: atob(data!.password!) };
      await db.query('select', 'pooler', login);
      return login;
    });
  }

  const expectRefusal = (login: ClientConfig, why: RegExp): Promise<void> =>
    eventually(() => expect(db.query('select', 'pooler', login)).rejects.toThrow(why));

  let writers: PooledWriters;
  beforeAll(async () => {
    await setPassword('the-first-password');
    await db.create({ roles, pooler: { instances: 1 }, deletionPolicy: 'Delete' });
    await untilPoolerSettled(db);
  });
  beforeEach(async () => {
    await db.change({ roles });
    await db.settled();
    writers = await PooledWriters.start(db);
  });
  afterEach(async () => expect(await writers.finish()).toEqual([]));
  afterAll(() => db.remove());

  test('a removed role is refused, its open client gets no further, and it works when it is put back', async () => {
    const login = await useLogin('leaver');
    const open = await db.connect('pooler', login);
    try {
      await open.query('select');
      await db.change({ roles: roles.filter(({ name }) => name !== 'leaver') });
      await expectRefusal(login, /SASL authentication failed/);
      await expect(open.query('select')).rejects.toThrow(/authentication failed|login has been failing/);
    } finally {
      await open.end();
    }
    await db.change({ roles });
    expect(await useLogin('leaver')).toEqual(login);
  });

  test('a role that loses its database is refused there', async () => {
    const login = await useLogin('reader');
    await db.change({ roles: roles.map((role) => (role.name === 'reader' ? { ...role, grants: [] } : role)) });
    await expectRefusal(login, /permission denied for database/);
  });

  test('a replaced password is refused, and a client that logged in with it goes on', async () => {
    const login = await useLogin('chosen');
    const open = await db.connect('pooler', login);
    try {
      await setPassword('the-second-password');
      await expectRefusal(login, /SASL authentication failed/);
      await eventually(() => db.query('select', 'pooler', { ...login, password: 'the-second-password' }));
      expect((await open.query('select current_user')).rows).toEqual([{ current_user: 'chosen' }]);
    } finally {
      await open.end();
    }
  });
});
