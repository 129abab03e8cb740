import { Namespace, NetworkPolicy, Pod, Service } from '../../kube/resources';
import { ports } from '../../sandbox/network/addresses';
import { CLIENTS, HUB } from '../../sandbox/network/namespaces';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { uniqueName, useOpenNamespace } from '../support/namespaces';
import { type Host, reaches, startIdlePod, wasRefused } from '../support/packets';
import { sandboxUnderTest } from '../support/sandbox';
import { describeIsolatedOnly } from '../support/sandbox-only';

type Spec = Omit<NonNullable<NetworkPolicy['spec']>, 'podSelector'>;

describeIsolatedOnly("the sandbox's enforcement of NetworkPolicies", () => {
  const namespace = useOpenNamespace('policies');
  const elsewhere = useOpenNamespace('elsewhere');
  let peer: Host;

  beforeAll(async () => {
    peer = await startIdlePod(elsewhere, {}, { ports: [{ name: 'web', containerPort: 8001 }] });
  });

  /** A new pod, which this policy alone selects. */
  async function podUnder(spec: Spec, container: object = {}) {
    const name = uniqueName('policy');
    const podSelector = { matchLabels: { policy: name } };
    await client.create(NetworkPolicy, { metadata: { name, namespace }, spec: { podSelector, ...spec } });
    return { ...(await startIdlePod(namespace, podSelector.matchLabels, container)), labels: podSelector.matchLabels };
  }

  const all = (...flows: Promise<boolean>[]): Promise<boolean[]> => Promise.all(flows);

  test('a pod is isolated only in the direction that a policy names', async () => {
    const [deaf, mute] = await Promise.all([
      podUnder({ policyTypes: ['Ingress'] }),
      podUnder({ policyTypes: ['Egress'] }),
    ]);
    const flows = [reaches(peer, deaf, 80), reaches(deaf, peer, 80), reaches(peer, mute, 80), reaches(mute, peer, 80)];
    expect(await all(...flows)).toEqual([false, true, true, false]);
  });

  test('ports go by protocol, by range, and by the name that the destination gives them', async () => {
    const named = { protocol: 'TCP', port: 'web' };
    const pod = await podUnder(
      {
        policyTypes: ['Ingress', 'Egress'],
        ingress: [{ ports: [named, { protocol: 'UDP', port: 100, endPort: 102 }] }],
        egress: [{ ports: [named] }],
      },
      { ports: [{ name: 'web', containerPort: 8002 }] },
    );
    const inward = [reaches(peer, pod, 8002), reaches(peer, pod, 8001)];
    const outward = [reaches(pod, peer, 8001), reaches(pod, peer, 8002)];
    const ranged = [reaches(peer, pod, 102, 'udp'), reaches(peer, pod, 103, 'udp'), reaches(peer, pod, 102)];
    expect(await all(...inward, ...outward, ...ranged)).toEqual([true, false, true, false, true, false, false]);
  });

  test('a policy sees the pod and the port behind a Service, and a pod always reaches itself', async () => {
    const pod = await podUnder({ policyTypes: ['Ingress'], ingress: [{ ports: [{ port: 8080 }] }] });
    const servicePorts = [
      { name: 'open', port: 80, targetPort: 8080 },
      { name: 'closed', port: 8080, targetPort: 9090 },
    ];
    const service = await client.create(Service, {
      metadata: { name: uniqueName('front'), namespace },
      spec: { selector: pod.labels, ports: servicePorts },
    });
    const via = (port: number) => ({ address: service.spec!.clusterIP!, behind: { address: pod.address, port } });
    // Until its rules are there, a Service resets every connection.
    await eventually(async () => expect(await reaches(peer, via(9090), 8080)).toBe(false));
    expect(await all(reaches(peer, via(8080), 80), reaches(pod, via(9090), 8080))).toEqual([true, true]);
  });

  test("the rules follow a pod's labels and a namespace's", async () => {
    const from = [{ namespaceSelector: { matchLabels: { trusted: 'yes' } } }];
    const pod = await podUnder({ policyTypes: ['Ingress'], ingress: [{ from }] });
    const becomes = (expected: boolean) => eventually(async () => expect(await reaches(peer, pod, 80)).toBe(expected));
    const trust = (trusted: string) =>
      client.patch(Namespace, { name: elsewhere }, { metadata: { labels: { trusted } } });
    await becomes(false);
    await trust('yes');
    await becomes(true);
    await trust('no');
    await becomes(false);
    await client.patch(Pod, pod.key, { metadata: { labels: { policy: null } } });
    await becomes(true);
  });

  test("no policy shuts out a pod's own node or the tests, but the control plane is another machine", async () => {
    const { controlPlane, clients } = sandboxUnderTest().addresses;
    const pod = await podUnder({ policyTypes: ['Ingress', 'Egress'] });
    const [hub, tests] = [
      { id: HUB, address: controlPlane },
      { id: CLIENTS, address: clients },
    ];
    const node = Number((await client.get(Pod, pod.key))!.spec!.nodeName!.split('-')[1]) - 1;
    const allowed = [reaches(hub, pod, 80), reaches(tests, pod, 80), reaches(pod, hub, ports.kubelet + node)];
    const otherNode = ports.kubelet + ((node + 1) % 3);
    const refused = [reaches(pod, hub, ports.apiServer), reaches(pod, hub, otherNode), reaches(pod, tests, 80)];
    expect(await all(...allowed, ...refused)).toEqual([true, true, true, false, false, false]);
  });

  test("a new pod's very first packet is judged by its policy", async () => {
    const command = [
      'bash',
      '-c',
      `echo >/dev/udp/${peer.address}/1; echo >/dev/udp/${peer.address}/2; echo sent; sleep 3600`,
    ];
    const pod = await podUnder(
      { policyTypes: ['Egress'], egress: [{ ports: [{ protocol: 'UDP', port: 1 }] }] },
      { command },
    );
    await eventually(async () => expect(await kubectl(['logs', '-n', namespace, pod.key.name])).toContain('sent'));
    const refused = [1, 2].map((port) => wasRefused(pod.address, peer.address, port, 'udp'));
    expect(await all(...refused)).toEqual([false, true]);
  });
});
