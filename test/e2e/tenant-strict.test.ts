import { spawnSync } from 'node:child_process';
import { Deployment, namespacedResource, Pod, type PodSpec } from '../../kube/resources';
import { getTenantsFolder } from '../../lib/api/derive/strict-tenant';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { uniqueName } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import {
  buildClusterManifest,
  createReadyTenant,
  Databases,
  deployedController,
  discardTenants,
} from '../support/tenants';

const [strict, lenient, turning] = [uniqueName('strict'), uniqueName('lenient'), uniqueName('turning')];
const CronJob = namespacedResource('batch/v1', 'CronJob', 'cronjobs');
const NOWHERE = { nodeSelector: { 'example.com/pool': 'none' } };
const dryRun = { dryRun: true };

beforeAll(() =>
  Promise.all([createReadyTenant(strict, { strict: true }), createReadyTenant(lenient), createReadyTenant(turning)]),
);
afterAll(() => discardTenants(strict, lenient, turning));

const container = (resources?: object) => ({ name: 'main', image: 'busybox', resources });
const podSpec = (more: Partial<PodSpec>): PodSpec => ({ containers: [container()], ...NOWHERE, ...more });
const pod = (namespace: string, more: Partial<PodSpec>, name = 'trial') => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, namespace },
  spec: podSpec(more),
});

function deployment(namespace: string, more: Partial<PodSpec>): Deployment {
  const labels = { app: 'trial' };
  const template = { metadata: { labels }, spec: podSpec(more) };
  return { metadata: { name: 'trial', namespace }, spec: { replicas: 0, selector: { matchLabels: labels }, template } };
}

/** What kubectl prints to standard error of an object that is admitted. */
function collectWarnings(object: object): string {
  const input = JSON.stringify(object);
  const { status, stderr } = spawnSync('kubectl', ['create', '--dry-run=server', '-f', '-'], {
    input,
    encoding: 'utf8',
  });
  expect({ status, stderr }).toMatchObject({ status: 0 });
  return stderr;
}

describe.each<[string, Partial<PodSpec>, RegExp]>([
  ['a system priority class', { priorityClassName: 'system-node-critical' }, /system-node-critical is a system/],
  ['a toleration of every taint', { tolerations: [{ operator: 'Exists' }] }, /A toleration has no key/],
  ['the same for one effect', { tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }] }, /NoSchedule has no key/],
  ['a node by name', { nodeName: 'control-plane' }, /nodeName control-plane passes the scheduler by/],
  [
    'no requests, and limits of 100 CPUs',
    { containers: [container({ requests: { cpu: '0m', memory: '1Mi' }, limits: { cpu: '100' } })] },
    /The container main requests no cpu/,
  ],
  [
    'an init container with no memory',
    { initContainers: [{ ...container({ limits: { memory: '0Gi' } }), name: 'first' }] },
    /The container first requests no memory/,
  ],
])('%s', (_, more, message) => {
  test('is refused by a strict tenant, in a pod and in what would make one', async () => {
    const jobTemplate = { spec: { template: { spec: podSpec({ ...more, restartPolicy: 'Never' }) } } };
    const cronJob = { metadata: { name: 'trial', namespace: strict }, spec: { schedule: '@daily', jobTemplate } };
    await expect(client.create(Pod, pod(strict, more), dryRun)).rejects.toThrow(message);
    await expect(client.create(Deployment, deployment(strict, more), dryRun)).rejects.toThrow(message);
    await expect(client.create(CronJob, cronJob, dryRun)).rejects.toThrow(message);
  });

  test('draws a warning in another', () => expect(collectWarnings(pod(lenient, more))).toMatch(message));
});

test('an ordinary pod passes, with no warning of ours, and cannot be resized to no requests', async () => {
  const ordinary = { tolerations: [{ key: 'batch', operator: 'Exists' }] };
  expect(collectWarnings(pod(lenient, ordinary))).not.toContain('howdah-strict');
  const { metadata } = await client.create(Pod, pod(strict, ordinary, 'ordinary'));
  const resize = (cpu: string) => {
    const patch = { spec: { containers: [{ name: 'main', resources: { requests: { cpu } } }] } };
    return client.patch(Pod, metadata, patch, { ...dryRun, type: 'strategic', subresource: 'resize' });
  };
  await expect(resize('0')).rejects.toThrow(/requests no cpu/);
  await expect(resize('50m')).resolves.toBeDefined();
});

test('what was there before strict can still be changed, but not for the worse', async () => {
  const more = { tolerations: [{ operator: 'Exists' }] };
  const { metadata } = await client.create(Deployment, deployment(turning, more));
  await createReadyTenant(turning, { strict: true });
  await eventually(() => expect(client.create(Pod, pod(turning, more), dryRun)).rejects.toThrow(/has no key/));
  await client.patch(Deployment, metadata, { metadata: { labels: { changed: 'yes' } } });
  const worse = { spec: { template: { spec: { priorityClassName: 'system-cluster-critical' } } } };
  await expect(client.patch(Deployment, metadata, worse)).rejects.toThrow(/system priority class/);
});

describeSandboxOnly('a database', () => {
  const attempt = (spec: Partial<ClusterSpec>) =>
    client.create(Databases, buildClusterManifest(strict, 'trial', spec), dryRun);
  let folder: string;
  beforeAll(async () => {
    folder = getTenantsFolder((await deployedController()).settings)!;
  });

  test('is refused for what its pods would be', async () => {
    await expect(attempt({ scheduling: { priorityClassName: 'system-node-critical' } })).rejects.toThrow(/system prio/);
    await expect(attempt({ scheduling: { tolerations: [{ operator: 'Exists' }] } })).rejects.toThrow(/has no key/);
  });

  test("keeps out of other tenants' backups", async () => {
    for (const destination of [`${folder}${lenient}/db`, `${folder}${strict}-x`, folder, folder.slice(0, -1)]) {
      for (const spec of [
        { backup: { destination } },
        { bootstrap: { restore: { destination } } },
        { standby: { destination } },
      ]) {
        await expect(attempt(spec)).rejects.toThrow(`.destination ${destination} lies in another tenant's part`);
      }
    }
    const theirs = buildClusterManifest(lenient, 'trial', { backup: { destination: `${folder}${strict}/db` } });
    expect(collectWarnings(theirs)).toContain("lies in another tenant's part");
  });

  test('may use its own folder and other buckets, and gets its pod', async () => {
    for (const destination of [undefined, `${folder}${strict}/other`, 's3://db-backups/any']) {
      await expect(attempt({ backup: { destination } })).resolves.toBeDefined();
    }
    await client.create(Databases, buildClusterManifest(strict, 'db', { scheduling: NOWHERE }));
    await eventually(async () => expect(await client.get(Pod, { namespace: strict, name: 'db-0' })).toBeDefined());
  });
});
