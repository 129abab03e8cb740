import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import type { Resource } from '../../kube/objects';
import { ConfigMap } from '../../kube/resources';
import { client } from './client';
import { eventually } from './eventually';
import { kubectl, kubectlApply } from './kubectl';
import { uniqueName } from './namespaces';

/** An admission webhook that is holding up writes. */
export interface Hold {
  /** Resolves once a write is waiting inside the API server. */
  readonly reached: Promise<unknown>;
  /** Fails the waiting writes, and lets later writes through. */
  release(): Promise<void>;
}

/** Finds the address of this process, as the API server sees it. */
async function findOwnAddress(): Promise<string> {
  const url = await kubectl(['config', 'view', '--minify', '-o', 'jsonpath={.clusters[0].cluster.server}']);
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname);
  await once(socket, 'connect');
  const address = socket.localAddress!;
  socket.destroy();
  return address;
}

/**
 * Blocks the creation of objects of this kind in a namespace, which need not exist yet, until `release` is called. The
 * block is an admission webhook that never answers. The API server must be able to reach this process.
 */
export function holdCreation(resource: Resource, namespace: string): Promise<Hold> {
  return hold([resource], namespace, { operations: ['CREATE'], failurePolicy: 'Fail', timeoutSeconds: 30 });
}

/**
 * Makes each write of these kinds in a namespace wait inside the API server. A write is dropped if its client
 * disconnects meanwhile.
 */
export function delayWrites(resources: readonly Resource[], namespace: string, seconds: number): Promise<Hold> {
  const operations = ['CREATE', 'UPDATE'];
  return hold(resources, namespace, { operations, failurePolicy: 'Ignore', timeoutSeconds: seconds });
}

/** Makes each update of this kind in a namespace fail after a second. */
export function failUpdates(resource: Resource, namespace: string): Promise<Hold> {
  return hold([resource], namespace, { operations: ['UPDATE'], failurePolicy: 'Fail', timeoutSeconds: 1 });
}

interface WebhookBehaviour {
  readonly operations: string[];
  readonly failurePolicy: 'Fail' | 'Ignore';
  readonly timeoutSeconds: number;
}

async function hold(resources: readonly Resource[], namespace: string, behaviour: WebhookBehaviour): Promise<Hold> {
  const name = uniqueName('hold');
  const waiting: Socket[] = [];
  let holding = false;
  const server = createServer((socket) => {
    socket.on('error', () => undefined);
    if (holding) waiting.push(socket);
    else socket.destroy();
  });
  const address = await findOwnAddress();
  await once(server.listen(0, address).unref(), 'listening');

  const webhook = (
    purpose: string,
    kinds: readonly Resource[],
    { operations, ...policy }: WebhookBehaviour,
  ): object => ({
    name: `${purpose}.${name}.example.com`,
    clientConfig: { url: `https://${address}:${(server.address() as AddressInfo).port}` },
    rules: kinds.map(({ apiVersion, plural }) => ({
      apiGroups: [apiVersion.includes('/') ? apiVersion.split('/')[0] : ''],
      apiVersions: ['*'],
      resources: [plural],
      operations,
    })),
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    ...policy,
  });
  await kubectlApply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name },
    webhooks: [
      {
        ...webhook('held', resources, behaviour),
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      },
      {
        ...webhook('probe', [ConfigMap], { operations: ['CREATE'], failurePolicy: 'Fail', timeoutSeconds: 30 }),
        objectSelector: { matchLabels: { probe: name } },
      },
    ],
  });
  // The API server loads both webhooks together, some time after they are stored. So once the probe's webhook refuses a
  // dry run, the other webhook is active too.
  const probe = { metadata: { name, namespace: 'default', labels: { probe: name } } };
  await eventually(() => expect(client.create(ConfigMap, probe, { dryRun: true })).rejects.toThrow(/calling webhook/));
  holding = true;

  return {
    reached: once(server, 'connection'),
    release: async () => {
      await kubectl(['delete', 'validatingwebhookconfiguration', name, '--ignore-not-found']);
      server.close();
      for (const socket of waiting) socket.destroy();
    },
  };
}
