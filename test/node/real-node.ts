import { writeFileSync } from 'node:fs';
import type { Client, ClientConfig } from 'pg';
import { Node, PersistentVolumeClaim, Pod } from '../../kube/resources';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { GUEST, Guest } from '../../sandbox/guest/guest';
import { logFile } from '../../sandbox/guest/hub';
import { STOCK_IMAGE, STOCK_VERSION } from '../../sandbox/guest/images';
import { GUEST_TAINT } from '../../sandbox/guest/node-files';
import { startNodeLifecycle } from '../../sandbox/guest/node-lifecycle';
import { guestSystem } from '../../sandbox/guest/system';
import { GuestVolume } from '../../sandbox/guest/volumes';
import { client } from '../support/client';
import { Clusters, Database, type Route } from '../support/database';
import { eventually, type WaitOptions } from '../support/eventually';
import { howdah } from '../support/howdah';
import { Instance, type Roles, untilHealthy } from '../support/instances';
import { kubectl } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { sandboxUnderTest } from '../support/sandbox';
import { createReadyTenant, discardTenants } from '../support/tenants';

/** Everything takes many times as long under emulation, so no test here judges speed. */
export const SLOW = { timeoutMs: 600_000, intervalMs: 1000 } satisfies WaitOptions;

export const guest = new Guest(sandboxUnderTest(), guestSystem());

export const TOLERATE_GUEST = { key: GUEST_TAINT, operator: 'Exists' } as const;
export const SELECT_GUEST = { 'kubernetes.io/hostname': GUEST };
/** A label on the nodes, which names the namespace whose database may be scheduled there. */
const OPEN_LABEL = 'howdah.local/open-to';

/** A database whose last instance runs on the guest. Any others run on the stand-in's nodes. */
export class GuestDatabase extends Database {
  readonly onGuest: Instance;
  readonly volume: GuestVolume;
  private readonly volumes: GuestVolume[] = [];

  constructor(
    namespace: string,
    private readonly instances: number,
  ) {
    super(namespace, 'db');
    this.onGuest = new Instance(this, `${this.name}-${instances - 1}`);
    this.volume = new GuestVolume(guest, client, this.onGuest.pvcKey);
  }

  /** Puts the PVC of this name on the guest, and so also the pod that uses it. */
  async reserveVolume(pvcName: string, mebibytes: number): Promise<void> {
    const volume = new GuestVolume(guest, client, { name: pvcName, namespace: this.namespace });
    await volume.create(mebibytes);
    this.volumes.push(volume);
  }

  /**
   * Declares the cluster with the stock image, and waits until all instances run and the guest's instance is the
   * primary.
   */
  async start(spec: Partial<ClusterSpec> = {}, mebibytes = 1024): Promise<Roles> {
    await this.reserveVolume(this.onGuest.pvcKey.name, mebibytes);
    await this.declare({
      instances: this.instances,
      version: STOCK_VERSION,
      image: STOCK_IMAGE,
      storage: { size: `${mebibytes}Mi` },
      resources: { requests: { cpu: '200m', memory: '384Mi' } },
      highAvailability: { failoverTimeout: '30s' },
      deletionPolicy: 'Delete',
      ...spec,
      scheduling: { tolerations: [TOLERATE_GUEST], nodeSelector: { [OPEN_LABEL]: this.namespace }, ...spec.scheduling },
    });
    await this.openNodesOnceBound();
    await this.settled(SLOW);
    const nodes = (await this.pods()).filter(({ spec: pod }) => pod?.nodeName === GUEST);
    expect(nodes.map(({ metadata }) => metadata.name)).toEqual([this.onGuest.name]);
    return this.leadFromGuest();
  }

  /**
   * Lets the pods be scheduled only once the PVC is bound. The scheduler overlooks a volume's node affinity if the PVC
   * is bound just while it places the pod.
   */
  private async openNodesOnceBound(): Promise<void> {
    await eventually(async () => {
      expect((await client.get(PersistentVolumeClaim, this.onGuest.pvcKey))?.status?.phase).toBe('Bound');
    });
    // The guest comes last, so that it is never the only choice for the other instances.
    const others = (await client.list(Node)).map(({ metadata }) => metadata.name).filter((name) => name !== GUEST);
    await kubectl(['label', '--overwrite', 'nodes', ...others, GUEST, `${OPEN_LABEL}=${this.namespace}`]);
  }

  untilHealthy(): Promise<Roles> {
    return untilHealthy(this, SLOW.timeoutMs);
  }

  /** Makes the instance on the guest the primary. */
  async leadFromGuest(): Promise<Roles> {
    const { name } = this.onGuest;
    if ((await this.untilHealthy()).primary.name !== name)
      await howdah('switchover', this, '--to', name, '--timeout', '10m');
    const roles = await this.untilHealthy();
    expect(roles.primary.name).toBe(name);
    return roles;
  }

  override connect(route?: Route, overrides?: ClientConfig): Promise<Client> {
    return super.connect(route, { connectionTimeoutMillis: 60_000, query_timeout: SLOW.timeoutMs, ...overrides });
  }

  /** Like `condition`, with the patience that emulation needs. */
  async untilCondition(type: string, expected: object): Promise<void> {
    await eventually(async () => {
      const conditions = (await this.get()).status?.conditions;
      expect(conditions?.find((condition) => condition.type === type)).toMatchObject(expected);
    }, SLOW);
  }

  async removeVolumes(): Promise<void> {
    for (const volume of this.volumes) await volume.remove();
  }
}

/** Writes the state of a namespace, and the logs of its pods on the guest, among the sandbox's logs. */
async function saveLogs(namespace: string): Promise<void> {
  const parts = [
    await kubectl(['get', 'pods,pvc,events', '-n', namespace, '-o', 'wide']),
    await kubectl(['get', 'postgresqlclusters,pods', '-n', namespace, '-o', 'yaml']),
    guest.hasPower
      ? await guest.run(`tail -v -n 2000 /var/log/*.log $(find /var/log/pods -type f); dmesg | tail -n 99`)
      : '',
  ];
  writeFileSync(logFile(sandboxUnderTest(), `guest-${namespace}`), parts.join('\n'));
}

/** Gives the tests of a file a running guest, and a tenant of their own with a database that is yet to be started. */
export function useGuestDatabase(prefix: string, instances = 1): GuestDatabase {
  const db = new GuestDatabase(uniqueName(prefix), instances);
  const { namespace } = db;
  beforeAll(async () => {
    // A machine that was left off joins as a new node, without the taints of the lost one.
    if (!guest.hasPower) await client.delete(Node, { name: GUEST });
    await Promise.all([guest.powerOn(), createReadyTenant(namespace, { podSecurity: 'restricted' })]);
    await kubectl(['uncordon', GUEST]);
  });
  afterAll(async () => {
    await saveLogs(namespace);
    // The next file's pods need the emulated processors, so these get no time to shut down.
    await client.delete(Clusters, db.key);
    await discardTenants(namespace);
    await eventually(async () => {
      await kubectl(['delete', 'pods', '--all', '-n', namespace, '--force', '--grace-period=0', '--wait=false']);
      expect(await client.list(Pod, { namespace })).toEqual([]);
    });
    await db.removeVolumes();
  });
  return db;
}

/** Lets Kubernetes itself notice, during the tests of a file, that the guest has gone silent. */
export function useNodeLifecycle(): void {
  let stop: (() => Promise<void>) | undefined;
  beforeAll(async () => void (stop = await startNodeLifecycle(sandboxUnderTest(), client)));
  afterAll(() => stop?.());
}

/** Waits until the guest's condition Ready has this status. */
export async function untilGuestReady(status: 'True' | 'Unknown'): Promise<void> {
  await eventually(async () => {
    const conditions = (await client.get(Node, { name: GUEST }))?.status?.conditions;
    expect(conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status }));
  }, SLOW);
}
