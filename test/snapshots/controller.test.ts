// What the bundled controller writes for each spec. The compatibility baseline sees none of it, and a changed pod
// template restarts every database. If a change is meant, renew the snapshots with jest's `--updateSnapshot`.
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import type { KubeClient } from '../../kube/client';
import * as kinds from '../../kube/resources';
import { ControlPlane } from '../fleet/control-plane';
import { ControllerProcess } from '../fleet/controller-process';
import { Clusters, declareCluster, isObserved } from '../fleet/members';
import { createNodes, runInstances } from './running';
import { SPECS } from './specs';

const CHILD_KINDS = [
  ...[kinds.StatefulSet, kinds.ConfigMap, kinds.Secret, kinds.Service, kinds.Deployment, kinds.Lease],
  ...[kinds.PodDisruptionBudget, kinds.NetworkPolicy, kinds.ServiceAccount, kinds.Role, kinds.RoleBinding, kinds.Pod],
] as const;

/** The status and the children of one cluster, each as YAML. */
type Written = Record<string, string>;

const names = Object.keys(SPECS);
const namespaceFor = (name: string): string => `team-${name}`;
let created: Record<string, Written>;
let running: Record<string, Written>;

/** Replaces what differs from run to run. */
function toStableText(value: unknown, namespace: string): string {
  return stringify(value, { lineWidth: 0, aliasDuplicateObjects: false })
    .replaceAll(namespace, 'team')
    .replace(/(\/applied|\/password-checksum|\/upgrade|^ {2}id): \S+$/gm, '$1: <digest>')
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '<uid>')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (time.startsWith('2026-01-01') ? time : '<time>'));
}

function trimChild(kind: string, { metadata, status, apiVersion, ...rest }: any): object {
  const { labels, annotations, finalizers, ownerReferences } = metadata;
  const child = {
    labels,
    annotations,
    finalizers,
    owners: ownerReferences?.map(({ kind }: any) => kind),
    ...rest,
    kind: undefined,
  };
  if (kind === 'Secret') child.data = Object.keys(child.data ?? {});
  if (kind === 'Service' && child.spec.clusterIP !== 'None')
    child.spec = { ...child.spec, clusterIP: undefined, clusterIPs: undefined };
  if (kind === 'ConfigMap') {
    // This keeps the order of the keys.
    const indent = (text: string): string => (text.startsWith('{') ? JSON.stringify(JSON.parse(text), null, 1) : text);
    child.data = Object.fromEntries(Object.entries<string>(child.data).map(([key, text]) => [key, indent(text)]));
  }
  return child;
}

async function readWritten(client: KubeClient): Promise<Record<string, Written>> {
  const written: Record<string, Written> = Object.fromEntries(names.map((name) => [name, {}]));
  const add = (namespace: string, title: string, value: unknown): void => {
    const cluster = written[names.find((name) => namespaceFor(name) === namespace) ?? ''];
    if (cluster) cluster[title] = toStableText(value, namespace);
  };
  for (const { metadata, status } of await client.list(Clusters)) add(metadata.namespace!, 'status', status);
  for (const resource of CHILD_KINDS) {
    for (const child of await client.list<any>(resource)) {
      const { name, namespace } = child.metadata;
      const isInstance = resource === kinds.Pod && /^db-\d$/.test(name);
      if (!isInstance) add(namespace, `${resource.kind} ${name}`, trimChild(resource.kind, child));
    }
  }
  return written;
}

/** Starts one controller after another, until one has gone over every cluster and changed nothing. */
async function reconcile(plane: ControlPlane, before?: Record<string, Written>): Promise<Record<string, Written>> {
  const controller = await ControllerProcess.start(plane);
  await controller.until('it has gone over every cluster', async () => {
    const runs = await controller.metric('howdah_reconcile_total');
    const isIdle = runs >= names.length && (await controller.metric('howdah_workqueue_depth')) === 0;
    return isIdle && (await plane.admin.list(Clusters)).every(isObserved);
  });
  await controller.stop();
  const written = await readWritten(plane.admin);
  return isDeepStrictEqual(written, before) ? written : reconcile(plane, written);
}

function differences(written: Written, base: Written = {}): string {
  const titles = [...new Set([...Object.keys(written), ...Object.keys(base)])];
  const changed = titles.filter((title) => written[title] !== base[title]);
  return changed.map((title) => `\n# ${title}\n${written[title] ?? 'There is none.\n'}`).join('');
}

beforeAll(
  () =>
    ControlPlane.during(async (plane) => {
      const { admin } = plane;
      await createNodes(admin, 5);
      for (const name of ['standard', 'fast']) {
        const annotations = { 'storageclass.kubernetes.io/is-default-class': String(name === 'standard') };
        await admin.create(kinds.StorageClass, {
          metadata: { name, annotations },
          provisioner: 'example.com/disk',
          allowVolumeExpansion: true,
        });
      }
      for (const [name, spec] of Object.entries(SPECS)) {
        await admin.create(kinds.Namespace, { metadata: { name: namespaceFor(name) } });
        await admin.create(Clusters, declareCluster(namespaceFor(name), 'db', spec));
      }
      created = await reconcile(plane);
      for (const name of names) await runInstances(admin, namespaceFor(name));
      running = await reconcile(plane);
    }),
  600_000,
);

describe.each(names)('the %s cluster', (name) => {
  test('as it is created, where it differs from the plain one', () => {
    expect(differences(created[name]!, name === 'plain' ? {} : created.plain)).toMatchSnapshot();
  });

  test('once its instances run, where that changes it', () => {
    expect(differences(running[name]!, created[name])).toMatchSnapshot();
  });
});
