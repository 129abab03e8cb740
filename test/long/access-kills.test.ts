import { NetworkPolicy, Secret } from '../../kube/resources';
import { parseStoredLogins } from '../../lib/api/wire/logins';
import { client } from '../support/client';
import {
  type Application,
  DENIED,
  putSecret,
  queryWithSecret,
  readRoleSecret,
  readSecretData,
  requestRotation,
  untilPasswordChanged,
  useApplications,
} from '../support/credentials';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { between, faults } from '../support/faults';
import { holdCreation } from '../support/held-writes';
import { untilHealthy } from '../support/instances';
import { uniqueName } from '../support/namespaces';
import { killController } from '../support/rollouts';
import { describeSandboxOnly, isolatedOnly } from '../support/sandbox-only';
import { createReadyTenant, discardTenants, untilGone } from '../support/tenants';

// Each test creates its database before its faults begin.
jest.setTimeout(600_000);

// Each change is held at a known step, so that the kills do fall in its middle.
describeSandboxOnly('a controller and an agent that are killed half-way', () => {
  const startApplication = useApplications();
  // Each test has its own tenants and its own database.
  let provider: string, guest: string, db: Database;
  let application: Application | undefined;

  const shopSecretName = () => `${provider}.db-shop`;

  async function startWriting(): Promise<Application> {
    await db.create({
      instances: 2,
      highAvailability: { synchronousReplication: true },
      networking: { caOverlap: '5s' },
    });
    application = await startApplication(db, () => readRoleSecret(db, 'app'));
    return application;
  }

  const access = () => ({
    databases: [
      { name: 'app', extensions: ['pg_trgm'] },
      { name: 'shop', owner: 'shop', extensions: ['hstore'] },
    ],
    roles: [{ name: 'shop' }, { name: 'stored', passwordSecret: { name: 'vault' } }],
    clients: [{ namespace: guest }, { namespace: guest, role: 'shop' }],
  });

  async function grantAccess(): Promise<void> {
    await db.change(access());
    await db.condition('AccessApplied', { status: 'True' });
    await db.condition('ClientsAdmitted', { status: 'True' });
    await eventually(() => readRoleSecret(db, 'stored'));
  }

  beforeEach(async () => {
    provider = uniqueName('provider');
    guest = uniqueName('guest');
    db = new Database(provider, 'db');
    await Promise.all([createReadyTenant(provider), createReadyTenant(guest, { network: { allowTo: [provider] } })]);
    await putSecret(db, 'vault', { password: 'the first from the store' });
  });
  afterEach(async () => {
    await application?.stop();
    await discardTenants(provider, guest);
  });

  test('through new roles, databases, extensions and a client', async () => {
    const writer = await startWriting();
    const { primary } = await untilHealthy(db);
    // The agent's CREATE EXTENSION waits for this transaction, which makes the same one.
    const blocker = await db.connect();
    await blocker.query('begin; create extension pg_trgm');
    const delivery = await holdCreation(Secret, guest);
    try {
      await db.change(access());
      await delivery.reached;
      const waiting = `select from pg_stat_activity where wait_event_type = 'Lock' and query ~ 'create extension'`;
      await eventually(async () => expect(await primary.superuser(waiting)).toHaveLength(1));
      await Promise.all([killController(), faults().killContainer(primary.key)]);
    } finally {
      await Promise.all([delivery.release(), blocker.end()]);
    }

    await db.settled();
    await db.condition('AccessApplied', { status: 'True' });
    await db.condition('ClientsAdmitted', { status: 'True' });
    const shop = await readSecretData(guest, shopSecretName());
    expect(await queryWithSecret(db, shop, `select 'a=>b'::hstore -> 'a'`)).toBe('b');
    expect(
      await queryWithSecret(db, await readSecretData(guest, `${provider}.db-app`), `select similarity('a', 'a')`),
    ).toBe(1);
    await expect(queryWithSecret(db, { ...shop, dbname: 'app' }, 'select')).rejects.toMatchObject(DENIED);
    expect((await writer.finish()).refusals).toEqual([]);
  });

  isolatedOnly("through a rotation, a store's new password and a new CA, which wait for every instance", async () => {
    const writer = await startWriting();
    await grantAccess();
    await db.change({
      roles: [
        { name: 'shop' },
        { name: 'stored', passwordSecret: { name: 'vault' }, grants: [{ database: 'app', access: 'ReadOnly' }] },
      ],
    });
    await db.condition('AccessApplied', { status: 'True' });
    const { primary, standbys } = await untilHealthy(db);
    const [first, stored] = await Promise.all([readRoleSecret(db, 'app'), readRoleSecret(db, 'stored')]);
    const before = await readSecretData(provider, 'db.instance');
    const unaware = await startApplication(db, async () => ({
      ...first,
      'ca.crt': (await readRoleSecret(db, 'app'))['ca.crt']!,
    }));

    const cuts = between(standbys[0]!.key, 'api');
    await faults().cut(...cuts);
    try {
      await requestRotation(db);
      await putSecret(db, 'vault', { password: 'the second from the store' });
      await client.delete(Secret, { name: 'db.ca', namespace: provider });
      await eventually(async () => {
        const instance = await readSecretData(provider, 'db.instance');
        const pending = parseStoredLogins(instance['logins.json']!).roles.map(({ next }) => next?.id);
        expect((await primary.report()).access?.logins).toEqual(expect.arrayContaining(pending));
        expect(instance['ca.crt']).not.toBe(before['ca.crt']);
      });
      await db.condition('CertificateCurrent', { reason: 'AuthorityOverlap' });
      expect(await readRoleSecret(db, 'app')).toMatchObject({ username: 'app', password: first.password });
      expect((await readSecretData(provider, 'db.instance'))['tls.crt']).toBe(before['tls.crt']);
      await Promise.all([killController(), faults().killContainer(primary.key)]);
    } finally {
      await faults().heal(...cuts);
    }

    expect(await untilPasswordChanged(db, 'app', first)).toMatchObject({ username: 'app.alt' });
    expect(await untilPasswordChanged(db, 'stored', stored)).toMatchObject({ password: 'the second from the store' });
    const oldOneGone = async () => expect((await readRoleSecret(db, 'app'))['ca.crt']).not.toContain(first['ca.crt']);
    await eventually(oldOneGone, { timeoutMs: 120_000 });
    await untilHealthy(db);
    for (const role of ['app', 'shop', 'stored']) {
      for (const pod of ['db-0', 'db-1'])
        expect(await queryWithSecret(db, await readRoleSecret(db, role), 'select 1', { pod })).toBe(1);
    }
    for (const each of [unaware, writer]) expect((await each.finish()).refusals).toEqual([]);
  });

  test('a client loses its Secret also when the cluster goes while the controller is down', async () => {
    await db.create();
    await grantAccess();
    expect(await client.get(Secret, { name: shopSecretName(), namespace: guest })).toBeDefined();
    expect(await client.get(NetworkPolicy, { name: 'db.clients', namespace: provider })).toBeDefined();
    await killController();
    await db.remove();
    await untilGone(Secret, shopSecretName(), guest);
    await untilGone(NetworkPolicy, 'db.clients', provider);
  });
});
