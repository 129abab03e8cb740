import { createHash, X509Certificate } from 'node:crypto';
import {
  ensureCa,
  ensureInstanceCertificate,
  ensureServerCertificate,
  listCertificateNames,
} from '../../controller/cluster/features/access/certificates';
import {
  buildInstanceSecret,
  readIdentities,
  readStoredLogins,
} from '../../controller/cluster/features/access/instance-secret';
import { Secret } from '../../kube/resources';
import { client } from '../support/client';
import {
  type Application,
  fetchServerCertificate,
  queryWithSecret,
  readRoleSecret,
  readSecretData,
  reconnectStandby,
  untilPasswordChanged,
  useApplications,
  WRONG_PASSWORD,
} from '../support/credentials';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';

const daysAgo = (days: number): Date => new Date(Date.now() - days * 86_400_000);
const ROUTES = ['rw', 'ro', 'pooler'] as const;

/** Gives a `describe` block a database, and checks after each test that no write failed and no server restarted. */
function useWrittenDatabase(prefix: string) {
  const namespace = useNamespace(prefix);
  const db = new Database(namespace, 'db');
  const key = (name: string) => ({ name, namespace });
  const startApplication = useApplications();
  let applications: Application[], started: number[], firstAuthority: string;

  async function rewrite(change: (stored: Parameters<typeof buildInstanceSecret>[1]) => object): Promise<void> {
    const secret = await client.get(Secret, key('db.instance'));
    const { peer, server } = readIdentities(secret, new Date());
    const stored = { peer: peer!, server: server!, storedLogins: readStoredLogins(secret)! };
    await client.patch(Secret, key('db.instance'), buildInstanceSecret(db.key, { ...stored, ...change(stored) }));
  }

  beforeAll(async () => {
    await db.create({ instances: 2, pooler: { instances: 1 } });
    await untilPoolerSettled(db);
    await eventually(() => db.query('select', 'pooler'));
    firstAuthority = (await readRoleSecret(db, 'app'))['ca.crt']!;
  });
  beforeEach(async () => {
    applications = [];
    await db.settled();
    started = await startTimes(db);
    // The clients keep the ca.crt of the first day.
    const secret = async () => ({ ...(await readRoleSecret(db, 'app')), 'ca.crt': firstAuthority });
    for (const route of ['rw', 'pooler'] as const) applications.push(await startApplication(db, secret, route));
  });
  afterEach(async () => {
    for (const { errors } of await Promise.all(applications.map((each) => each.finish()))) expect(errors).toEqual([]);
    expect(await startTimes(db)).toEqual(started);
  });
  return { namespace, db, key, rewrite };
}

// No clock is moved: the Secrets are put into the state that time would leave them in.
describeSandboxOnly('credentials that grow old under writing clients', () => {
  const { namespace, db, key, rewrite } = useWrittenDatabase('renewal');

  /** The controller sees nothing of the work until it is done. */
  async function whilePaused(work: () => Promise<unknown>): Promise<void> {
    await db.change({ paused: true });
    try {
      await db.condition('Paused', { status: 'True' });
      await work();
    } finally {
      await db.change({ paused: null });
    }
    await db.condition('Paused', { status: 'False' });
  }

  async function authority() {
    const data = await readSecretData(namespace, 'db.ca');
    return { certificate: data['tls.crt']!, key: data['tls.key']! };
  }

  test('an instance Secret from before there was a ledger keeps its password, also as the only copy', async () => {
    const before = await readRoleSecret(db, 'app');
    const checksum = createHash('sha256').update(before.password!).digest('hex').slice(0, 16);
    await whilePaused(async () => {
      await client.patch(Secret, key('db.instance'), {
        metadata: { annotations: { 'database.company.com/password-checksum': checksum } },
        data: { 'logins.json': null, 'server.crt': null, 'server.key': null, 'server-ca.crt': null },
      });
      await client.patch(Secret, key('db-app'), {
        metadata: { annotations: { 'database.company.com/password-checksum': null } },
      });
      await eventually(async () => expect((await fetchServerCertificate(db, 'rw')).subject).toBe('CN=howdah-instance'));
    });
    await db.condition('AccessApplied', { status: 'True' });
    await eventually(async () => expect((await fetchServerCertificate(db, 'rw')).subject).toBe('CN=howdah-server'));
    expect(await readRoleSecret(db, 'app')).toEqual(before);
  });

  test('certificates in the last third of their life are renewed, and a standby connects with the new ones', async () => {
    const aged = [await authority(), listCertificateNames(db.key, []), {}, daysAgo(300)] as const;
    const [peer, server] = [await ensureInstanceCertificate(...aged), await ensureServerCertificate(...aged)];
    const old = new X509Certificate(server.certificate).serialNumber;
    await whilePaused(async () => {
      await rewrite((stored) => ({ peer: { ...stored.peer, ...peer }, server: { ...stored.server, ...server } }));
      await eventually(async () => expect((await fetchServerCertificate(db, 'rw')).serialNumber).toBe(old));
    });
    const renewed = await readSecretData(namespace, 'db.instance');
    expect([renewed['tls.key'], renewed['server.key']]).toEqual([
      expect.not.stringContaining(peer.key),
      expect.not.stringContaining(server.key),
    ]);
    const { serialNumber, validTo } = new X509Certificate(renewed['server.crt']!);
    for (const route of ROUTES) {
      await eventually(async () => expect((await fetchServerCertificate(db, route)).serialNumber).toBe(serialNumber));
    }
    expect(Date.parse((await db.get()).status!.certificate!.notAfter)).toBe(Date.parse(validTo));

    await reconnectStandby(db);
  });

  test('the CA is renewed with its key, so a saved ca.crt stays good', async () => {
    const [before, aged] = [await readRoleSecret(db, 'app'), await ensureCa(db.key, await authority(), daysAgo(3000))];
    await client.patch(Secret, key('db.ca'), { stringData: { 'tls.crt': aged.certificate } });
    await eventually(async () => expect((await readRoleSecret(db, 'app'))['ca.crt']).not.toBe(before['ca.crt']));
    const [after, renewed] = [await readRoleSecret(db, 'app'), await authority()];
    expect(renewed).toEqual({ key: aged.key, certificate: after['ca.crt'] });
    expect(Date.parse(new X509Certificate(renewed.certificate).validTo)).toBeGreaterThan(+daysAgo(-3600));
    for (const secret of [before, after]) expect(await queryWithSecret(db, secret, 'select 1')).toBe(1);
  });
});

// A rotation changes the login for good, so it has a database of its own.
describeSandboxOnly('a password that grows old under writing clients', () => {
  const { db, rewrite } = useWrittenDatabase('rotation');

  test('a password that is due rotates, and the one before it works for one more period', async () => {
    const first = await readRoleSecret(db, 'app');
    const age = (days: number) =>
      rewrite(({ storedLogins }) => {
        const { current, previous, ...rest } = storedLogins.roles[0]!;
        const older = {
          current: { ...current, since: daysAgo(days).toISOString() },
          previous: previous && { ...previous, until: daysAgo(days - 7).toISOString() },
        };
        return { storedLogins: { ...storedLogins, roles: [{ ...rest, ...older }] } };
      });
    await db.change({ security: { authentication: { passwordRotation: 'weekly' } } });
    await db.settled();
    await age(8);
    const second = await untilPasswordChanged(db, 'app', first);
    for (const route of ROUTES) {
      for (const secret of [first, second])
        expect(await queryWithSecret(db, secret, 'select user::text', route)).toBe('app');
    }
    await eventually(async () => {
      const { login, passwordSince, nextRotation, previousUntil } = (await db.get()).status!.roles![0]!;
      const days = (Date.parse(nextRotation!) - Date.parse(passwordSince!)) / 86_400_000;
      expect([login, days, previousUntil]).toEqual(['app.alt', 7, nextRotation]);
    });

    await db.change({ security: null });
    await db.settled();
    await age(8);
    await eventually(() => expect(queryWithSecret(db, first, 'select')).rejects.toMatchObject(WRONG_PASSWORD));
    expect(await readRoleSecret(db, 'app')).toEqual(second);
  });
});
