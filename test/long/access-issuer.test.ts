import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ExtendedKeyUsage } from '@peculiar/x509';
import { Certificate } from '../../controller/cluster/features/access/issuer';
import { CustomResourceDefinition } from '../../kube/resources';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import {
  type Application,
  fetchServerCertificate,
  putSecret,
  readRoleSecret,
  readSecretData,
  reconnectStandby,
  useApplications,
} from '../support/credentials';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { type CertificateRequest, createExternalCa, type Issued } from '../support/external-ca';
import { runHowdah } from '../support/howdah';
import { useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { killController, startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import { untilGone } from '../support/tenants';

const namespace = useNamespace('issuer');
const db = new Database(namespace, 'db');
const request = { name: 'db.server', namespace };
const definition = { name: 'certificates.cert-manager.io' };

// cert-manager does not run here. The test installs a kind of its name, and fills its Secret as it would.
describeSandboxOnly('a certificate from an issuer, under writing clients', () => {
  const startApplication = useApplications();
  let applications: Application[], started: number[];
  let issue: (order: CertificateRequest) => Promise<Issued>;

  async function installKind(): Promise<void> {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1', served: true, storage: true, subresources: { status: {} }, schema }];
    const names = { kind: Certificate.kind, plural: Certificate.plural };
    const spec = { group: 'cert-manager.io', scope: 'Namespaced', names, versions };
    await client.create(CustomResourceDefinition, { metadata: definition, spec });
  }

  async function fulfil(order: Partial<CertificateRequest> = {}): Promise<Issued> {
    const { secretName, dnsNames } = (await client.get(Certificate, request))!.spec as any;
    const issued = await issue({ names: dnsNames, ...order });
    await putSecret(db, secretName, issued);
    return issued;
  }

  async function untilShown(certificate: string): Promise<void> {
    const { serialNumber } = new X509Certificate(certificate);
    for (const route of ['rw', 'ro', 'pooler'] as const) {
      await eventually(async () => expect((await fetchServerCertificate(db, route)).serialNumber).toBe(serialNumber));
    }
  }

  const untilTrusting = (authority: string) =>
    eventually(async () => expect((await readRoleSecret(db, 'app'))['ca.crt']).toBe(authority), { timeoutMs: 120_000 });

  beforeAll(async () => {
    issue = await createExternalCa('Company');
    await db.create({ instances: 2, pooler: { instances: 1 }, networking: { caOverlap: '5s' } });
    await untilPoolerSettled(db);
    await eventually(() => db.query('select', 'pooler'));
    started = await startTimes(db);
    const secret = () => readRoleSecret(db, 'app');
    applications = [await startApplication(db, secret), await startApplication(db, secret, 'pooler')];
  });
  afterAll(() => client.delete(CustomResourceDefinition, definition));

  /** Without cert-manager the status says so, and the controller asks for the certificate once cert-manager arrives. */
  async function askBeforeCertManager(): Promise<void> {
    const issuerRef = { name: 'company', kind: 'ClusterIssuer' };
    await db.change({ networking: { issuerRef, dnsNames: ['db.example.com'] } });
    await db.condition('CertificateCurrent', { status: 'False', reason: 'CertManagerMissing' });
    await db.settled();
    await installKind();
    await db.condition('CertificateCurrent', { status: 'False', reason: 'WaitingForIssuer' });
    expect((await client.get(Certificate, request))?.spec).toMatchObject({
      issuerRef: { ...issuerRef, group: 'cert-manager.io' },
      dnsNames: expect.arrayContaining([`db-rw.${namespace}.svc`, `db-pooler.${namespace}.svc`, 'db.example.com']),
    });
  }

  /** A certificate that clients would refuse is not served. */
  async function refuseUnusable(): Promise<void> {
    await fulfil({ names: ['elsewhere.example.com'] });
    await db.condition('CertificateCurrent', { status: 'False', reason: 'CertificateUnusable' });
    expect((await fetchServerCertificate(db, 'rw')).subject).toBe('CN=howdah-server');
  }

  /** The issuer's CA is published, then used, though the controller is killed between the two. */
  async function moveToIssuer(): Promise<void> {
    await db.change({ networking: { caOverlap: '1h' } });
    await db.settled();
    const issued = await fulfil();
    await db.condition('CertificateCurrent', { status: 'False', reason: 'AuthorityOverlap' });
    expect((await readRoleSecret(db, 'app'))['ca.crt']).toContain(issued['ca.crt']);
    expect((await fetchServerCertificate(db, 'rw')).subject).toBe('CN=howdah-server');
    await killController();
    await db.change({ networking: { caOverlap: '5s' } });
    await untilTrusting(issued['ca.crt']);
    await untilShown(issued['tls.crt']);
    await db.condition('CertificateCurrent', { status: 'True' });
    expect((await db.get()).status?.certificate).toMatchObject({ issuer: 'CN=Company', request: request.name });
  }

  /** A renewed certificate is served at once, and libpq verifies it. */
  async function renew(): Promise<void> {
    await untilShown((await fulfil())['tls.crt']);
    const psql = await runHowdah(['psql', 'db', '-n', namespace, '--', '-XAtc', 'select 1']);
    expect(psql).toMatchObject({ code: 0, stdout: '1\n' });
  }

  /** What else the issuer signs does not log in as a peer, whatever its name. */
  async function refuseAsPeer(): Promise<void> {
    const { host, 'ca.crt': ca } = await readRoleSecret(db, 'app');
    const other = await issue({ names: [host!], commonName: 'howdah-instance', usages: [ExtendedKeyUsage.clientAuth] });
    const ssl = { ca, servername: host, cert: other['tls.crt'], key: other['tls.key'] };
    await expect(db.connect('rw', { user: 'postgres', database: 'postgres', ssl })).rejects.toThrow(
      /unknown ca|ECONNRESET|EPIPE|terminated/,
    );
  }

  /** A pass that finds the Certificate as it should be writes nothing. */
  async function stayIdle(): Promise<void> {
    // The agents report a new certificate a moment after they serve it.
    await sleep(2000);
    const writes = recordWrites();
    await client.patchStatus(Certificate, request, { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
    await sleep(3000);
    expect(writes().filter((write) => write.namespace === namespace && write.user.endsWith('controller'))).toEqual([]);
  }

  /** Without issuerRef it goes back to the cluster's own CA. */
  async function leaveIssuer(): Promise<void> {
    await db.change({ networking: { issuerRef: null } });
    await untilGone(Certificate, request.name, namespace);
    await untilTrusting((await readSecretData(namespace, 'db.ca'))['tls.crt']!);
    await untilShown((await readSecretData(namespace, 'db.instance'))['server.crt']!);
    expect((await db.get()).status?.certificate?.request).toBeUndefined();
  }

  /** No write failed, and no server restarted. */
  async function expectUndisturbed(): Promise<void> {
    for (const application of applications) expect((await application.finish()).errors).toEqual([]);
    expect(await startTimes(db)).toEqual(started);
  }

  test('is asked for, trusted, served, renewed and given up, with no failed write and no restart', async () => {
    await askBeforeCertManager();
    await refuseUnusable();
    await moveToIssuer();
    await renew();
    await refuseAsPeer();
    await stayIdle();
    // Reconnecting changes the status twice, up to seconds later, so it comes after the check for writes.
    await reconnectStandby(db);
    await leaveIssuer();
    await expectUndisturbed();
  }, 900_000);
});
