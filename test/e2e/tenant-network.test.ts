import { NetworkPolicy, Pod, Service } from '../../kube/resources';
import { clusterLabels, CONTROLLER_POD_LABELS } from '../../lib/api/v1/names';
import { PEER_PORT, STATUS_PORT } from '../../lib/api/wire/instance';
import { poolerLabels } from '../../lib/api/wire/pooler';
import { ports } from '../../sandbox/network/addresses';
import { addHost, removeHost } from '../../sandbox/network/namespaces';
import { client } from '../support/client';
import { uniqueName, useOpenNamespace } from '../support/namespaces';
import { permits } from '../support/network-policy';
import { type Host, podToHost, reaches, startIdlePod } from '../support/packets';
import { sandboxUnderTest } from '../support/sandbox';
import { describeIsolatedOnly } from '../support/sandbox-only';
import { createReadyTenant, discardTenants } from '../support/tenants';

const shop = uniqueName('shop');
const billing = uniqueName('billing');
const uninvited = uniqueName('uninvited');
const unwilling = uniqueName('unwilling');
const ingress = useOpenNamespace('ingress');
const observability = useOpenNamespace('observability', { 'platform.example.com/monitoring': 'true' });

/** Hosts that an isolated sandbox gets for this test, in a part of its network that has no pods. */
const OUTSIDE = { declared: '10.96.0.70', excepted: '10.96.0.100', balancer: '10.96.0.130' };

beforeAll(async () => {
  const declaredPorts = [{ port: 8883 }, { port: 123, protocol: 'UDP' as const }];
  await Promise.all([
    createReadyTenant(shop, {
      network: {
        allowFrom: [billing, unwilling, ingress],
        egress: [{ cidr: '10.96.0.64/26', except: ['10.96.0.96/27'], ports: declaredPorts }, { cidr: '2001:db8::/64' }],
        ingress: [{ cidr: '10.96.0.128/26', ports: [{ port: 5432 }] }],
      },
    }),
    createReadyTenant(billing, { network: { allowTo: [shop] } }),
    createReadyTenant(uninvited, { network: { allowTo: [shop] } }),
    createReadyTenant(unwilling),
  ]);
});

afterAll(() => discardTenants(shop, billing, uninvited, unwilling));

describeIsolatedOnly("packets through a tenant's policies", () => {
  const pods = {
    app: [shop, {}],
    db: [shop, clusterLabels('db')],
    standby: [shop, clusterLabels('db')],
    pooler: [shop, poolerLabels('db')],
    partner: [billing, {}],
    uninvited: [uninvited, clusterLabels('db')],
    unwilling: [unwilling, {}],
    proxy: [ingress, {}],
    scraper: [observability, {}],
    lookalike: [observability, CONTROLLER_POD_LABELS],
    stranger: ['kube-system', {}],
    dns: ['kube-system', { 'k8s-app': 'kube-dns' }],
    dnsCache: ['kube-system', { 'k8s-app': 'node-local-dns' }],
  } as const;
  type Name = keyof typeof pods | keyof typeof OUTSIDE | 'controller' | 'controlPlane';
  const hosts = new Map<string, Host>();
  const started: { name: string; namespace: string }[] = [];

  beforeAll(async () => {
    const sandbox = sandboxUnderTest();
    await Promise.all(
      Object.entries(pods).map(async ([name, [namespace, labels]]) => {
        const pod = await startIdlePod(namespace, labels);
        started.push(pod.key);
        hosts.set(name, pod);
      }),
    );
    for (const [id, address] of Object.entries(OUTSIDE)) {
      await addHost(sandbox, id, address);
      hosts.set(id, { id, address });
    }
    const labelSelector = 'app.kubernetes.io/name=howdah-controller';
    const [controller] = await client.list(Pod, { namespace: 'howdah-system', labelSelector });
    hosts.set('controller', podToHost(controller!));
    hosts.set('controlPlane', { id: 'hub', address: sandbox.addresses.controlPlane });
  });

  afterAll(async () => {
    for (const key of started) await client.delete(Pod, key);
    for (const [id, address] of Object.entries(OUTSIDE)) await removeHost(sandboxUnderTest(), id, address);
  });

  type Flows = Record<string, [from: Name, to: Name, port: number, protocol?: 'udp']>;

  /** The names of the flows that get through. They are sent side by side, since each refusal takes a second. */
  async function passing(flows: Flows): Promise<string[]> {
    const passed = await Promise.all(
      Object.values(flows).map(([from, to, ...port]) => reaches(hosts.get(from)!, hosts.get(to)!, ...port)),
    );
    return Object.keys(flows).filter((_, index) => passed[index]);
  }

  test('what a tenant needs, and what it declares, gets through', async () => {
    const flows: Flows = {
      'DNS over UDP': ['app', 'dns', 53, 'udp'],
      'DNS over TCP': ['db', 'dns', 53],
      "DNS at a node's cache": ['db', 'dnsCache', 53, 'udp'],
      'DNS in a tenant with no spec': ['unwilling', 'dns', 53, 'udp'],
      'an application to its database': ['app', 'db', 5432],
      replication: ['standby', 'db', 5432],
      'agent to agent': ['db', 'standby', PEER_PORT],
      'a database to the API server': ['db', 'controlPlane', ports.apiServer],
      'a pooler to the API server': ['pooler', 'controlPlane', ports.apiServer],
      'a database to the backup store': ['db', 'controlPlane', ports.store],
      "the controller to an agent's status": ['controller', 'db', STATUS_PORT],
      "the controller to an agent's peer port": ['controller', 'db', PEER_PORT],
      'scraping from a labelled namespace': ['scraper', 'db', STATUS_PORT],
      'between tenants that name each other': ['partner', 'db', 5432],
      'from a named namespace that is no tenant': ['proxy', 'app', 8080],
      'to a declared range and port': ['app', 'declared', 8883],
      'to a declared UDP port': ['app', 'declared', 123, 'udp'],
      'from a declared range': ['balancer', 'db', 5432],
    };
    expect(await passing(flows)).toEqual(Object.keys(flows));
  });

  test('everything else is refused', async () => {
    const flows: Flows = {
      'from a tenant that is not in allowFrom': ['uninvited', 'db', 5432],
      'from a tenant that has no allowTo': ['unwilling', 'db', 5432],
      'back along a one-way path': ['app', 'partner', 8080],
      'from any other namespace': ['stranger', 'db', 5432],
      'into a tenant with no spec': ['stranger', 'unwilling', 8080],
      'out of a tenant with no spec': ['unwilling', 'declared', 443],
      "from another tenant's database": ['uninvited', 'db', PEER_PORT],
      "from a pod that only has the controller's label": ['lookalike', 'db', PEER_PORT],
      'the controller to an application': ['controller', 'app', STATUS_PORT],
      'the controller to PostgreSQL': ['controller', 'db', 5432],
      'a scraper to PostgreSQL': ['scraper', 'db', 5432],
      "a scraper to a pooler's probes": ['scraper', 'pooler', STATUS_PORT],
      'an application to the API server': ['app', 'controlPlane', ports.apiServer],
      'an application to the backup store': ['app', 'controlPlane', ports.store],
      'a database to anywhere else': ['db', 'balancer', 443],
      'to another port of DNS': ['app', 'dns', 9153],
      'to the rest of kube-system': ['app', 'stranger', 53, 'udp'],
      'to an excepted range': ['app', 'excepted', 8883],
      'to another port of a declared range': ['app', 'declared', 22],
      'to a declared port in another protocol': ['app', 'declared', 123],
      'from a declared range to another port': ['balancer', 'db', STATUS_PORT],
    };
    expect(await passing(flows)).toEqual([]);
  });
});

// No packet is sent to the addresses below. The policies that the API server stored are evaluated instead.
describe("a tenant's stored policies", () => {
  const app = { ip: '10.244.0.5', namespace: unwilling };
  const db = { ...app, labels: clusterLabels('db') };
  const stored = (): Promise<NetworkPolicy[]> => client.list(NetworkPolicy, { namespace: unwilling });

  test('name no port, since OpenShift would drop the rule', async () => {
    const rules = (await stored()).flatMap(({ spec }) => [...(spec?.ingress ?? []), ...(spec?.egress ?? [])]);
    const kinds = rules.flatMap((rule) => rule.ports ?? []).map(({ port }) => typeof (port ?? 0));
    expect(new Set(kinds)).toEqual(new Set(['number']));
  });

  test("open the address of the API server's Service to databases, on its port alone", async () => {
    const service = await client.get(Service, { namespace: 'default', name: 'kubernetes' });
    const to = { ip: service!.spec!.clusterIP! };
    const flows = [
      { from: db, to, port: 443 },
      { from: db, to, port: 22 },
      { from: app, to, port: 443 },
    ];
    const policies = await stored();
    expect(flows.map((flow) => permits(policies, flow))).toEqual([true, false, false]);
  });

  const openShiftDns = { namespace: 'openshift-dns', labels: { 'dns.operator.openshift.io/daemonset-dns': 'default' } };

  test.each([
    ['NodeLocal DNSCache', { ip: '169.254.20.10' }, 53],
    ["GKE's resolver", { ip: '169.254.169.254' }, 53],
    ["OpenShift's DNS", { ip: '10.128.0.4', ...openShiftDns }, 5353],
  ])('open %s on the DNS port alone', async (_, to, dnsPort) => {
    const policies = await stored();
    const open = [53, 80, 988, 5353, 8080].flatMap((port) =>
      ['UDP', 'TCP']
        .filter((protocol) => permits(policies, { from: db, to, port, protocol }))
        .map((p) => `${p} ${port}`),
    );
    expect(open).toEqual([`UDP ${dnsPort}`, `TCP ${dnsPort}`]);
  });
});
