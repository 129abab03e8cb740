import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { NetworkPolicy, Pod, Secret } from '../../kube/resources';
import { readStoreAccess, storeFiles } from '../../sandbox/store';
import { addOrders, archiveRow, readOrderIds, specWithBackups, untilBackupStatus, upTo } from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { kubectl, kubectlApply } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { PodIdentityAgent } from '../support/pod-identity-agent';
import { sandboxUnderTest } from '../support/sandbox';
import { isolatedOnly } from '../support/sandbox-only';
import { requestTemporaryKeys } from '../support/store';
import { createReadyTenant, discardTenants } from '../support/tenants';

const namespace = uniqueName('identity');
const TOKEN_FOLDER = '/var/run/secrets/pods.eks.amazonaws.com/serviceaccount';
const agent = new PodIdentityAgent();
const folder = mkdtempSync(path.join(tmpdir(), 'howdah-identity-'));
let webhook: Server | undefined;

/** Gives a pod a token and two variables, as EKS does, but with the address of the test's own server. */
function withIdentity(spec: NonNullable<Pod['spec']>, url: string): Pod['spec'] {
  const name = 'eks-pod-identity-token';
  const token = { audience: 'pods.eks.amazonaws.com', expirationSeconds: 86400, path: name };
  const variables = [
    { name: 'AWS_CONTAINER_CREDENTIALS_FULL_URI', value: url },
    { name: 'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE', value: `${TOKEN_FOLDER}/${name}` },
  ];
  return {
    ...spec,
    volumes: [...(spec.volumes ?? []), { name, projected: { sources: [{ serviceAccountToken: token }] } }],
    containers: spec.containers.map((container) => ({
      ...container,
      env: [...(container.env ?? []), ...variables],
      volumeMounts: [...(container.volumeMounts ?? []), { name, mountPath: TOKEN_FOLDER, readOnly: true }],
    })),
  };
}

/** Installs an admission webhook that gives each new pod of the namespace the identity. */
async function associate(url: string): Promise<void> {
  const sandbox = sandboxUnderTest();
  // The store's certificate is good for the tests' address too.
  const { certificates } = storeFiles(sandbox.layout);
  const [cert, key] = ['public.crt', 'private.key'].map((file) => readFileSync(path.join(certificates, file)));
  webhook = createServer({ cert, key }, (request, response) => {
    void json(request).then((review: any) => {
      const { uid, object } = review.request;
      const patch = btoa(JSON.stringify([{ op: 'replace', path: '/spec', value: withIdentity(object.spec, url) }]));
      const answer = { uid, allowed: true, patchType: 'JSONPatch', patch };
      response.end(JSON.stringify({ apiVersion: review.apiVersion, kind: review.kind, response: answer }));
    });
  });
  await once(webhook.listen(0, sandbox.addresses.clients), 'listening');
  await kubectlApply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: namespace },
    webhooks: [
      {
        name: 'identity.example.com',
        clientConfig: {
          url: `https://${sandbox.addresses.clients}:${(webhook.address() as AddressInfo).port}`,
          caBundle: btoa(readStoreAccess(sandbox).ca),
        },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
      },
    ],
  });
  const probe = { metadata: { name: 'probe', namespace }, spec: { containers: [{ name: 'main', image: 'busybox' }] } };
  await eventually(async () =>
    expect(JSON.stringify(await client.create(Pod, probe, { dryRun: true }))).toContain(url),
  );
}

afterAll(async () => {
  await kubectl(['delete', 'mutatingwebhookconfiguration', namespace, '--ignore-not-found']);
  await discardTenants(namespace);
  webhook?.close();
  agent.stop();
  rmSync(folder, { recursive: true });
});

isolatedOnly(
  'a running database in a tenant takes a pod identity, and is backed up, verified and restored with it',
  async () => {
    const sandbox = sandboxUnderTest();
    const { clients } = sandbox.addresses;
    await createReadyTenant(namespace, { network: { egress: [{ cidr: `${clients}/32` }] } });
    const stringData = { 'ca.crt': readStoreAccess(sandbox).ca };
    await client.create(Secret, { metadata: { name: 'backup-credentials', namespace }, stringData });
    const db = new Database(namespace, 'db');
    await db.create({ version: '16' });
    await addOrders(db, 1, 100);

    await db.change({ backup: specWithBackups({ auth: 'PodIdentity', verification: { enabled: true } }).backup });
    await eventually(() => db.condition('Archiving', { reason: 'IdentityMissing' }), { timeoutMs: 120_000 });
    expect(await client.get(NetworkPolicy, { namespace, name: 'db.pod-identity' })).toBeDefined();

    agent.give(...(await requestTemporaryKeys()));
    await associate((await agent.start(folder, clients)).AWS_CONTAINER_CREDENTIALS_FULL_URI);
    await client.delete(Pod, { namespace, name: 'db-0' });
    await untilBackupStatus(db);
    await eventually(() => db.condition('BackupVerified', { status: 'True' }), { timeoutMs: 120_000 });
    const claims = JSON.parse(Buffer.from(agent.tokens[0]!.split('.')[1]!, 'base64url').toString());
    expect(claims).toMatchObject({ aud: ['pods.eks.amazonaws.com'], sub: `system:serviceaccount:${namespace}:db` });

    await addOrders(db, 101, 200);
    await archiveRow(db);
    const copy = new Database(namespace, 'copy');
    await copy.create({ bootstrap: { restore: { cluster: 'db' } } });
    expect(await readOrderIds(copy)).toEqual(upTo(200));
  },
  600_000,
);
