// The node stand-in: kubelet, kube-proxy, cluster DNS and volume provisioner for three nodes. Its argument is the
// sandbox's folder.
import { Node } from '../../kube/resources';
import { serve } from '../control-socket';
import { buildLayout } from '../layout';
import { log } from '../log';
import { openSandbox } from '../settings';
import { CONTAINER_RECORD_PREFIX } from './container-process';
import { openContext } from './context';
import { faultsOf } from './faults';
import { linkPrograms } from './images';
import { serveKubelet } from './kubelet-server';
import { Traffic } from './network-controller';
import { closePodFolders } from './pod-identity';
import { Fleet } from './pod-manager';
import { serveClaims } from './provisioner';
import { Chore } from './sync-loop';

const TOKEN_CHECK_INTERVAL_MS = 60_000;

async function main(): Promise<void> {
  const sandbox = openSandbox(buildLayout(process.argv[2]));
  const context = await openContext(sandbox);
  const { client, records } = context;
  // To its pods, a restart of the stand-in is a reboot of their nodes.
  for (const name of records.names()) {
    if (name.startsWith(CONTAINER_RECORD_PREFIX)) await records.kill(name);
  }
  linkPrograms(sandbox);
  closePodFolders(sandbox.layout);

  const fleet = new Fleet(context, () => traffic.updating.run());
  const traffic: Traffic = new Traffic(context, fleet);
  for (const machine of fleet.machines) {
    const node = machine.toNode(sandbox.addresses.controlPlane);
    await serveKubelet(sandbox, fleet, machine);
    await client.apply(Node, { metadata: node.metadata });
    await client.applyStatus(Node, node);
  }
  await serveClaims(context);

  const syncing = new Chore('Pods', () => fleet.sync());
  for (const mirror of [context.services, context.pods, context.namespaces, context.networkPolicies, context.nodes]) {
    mirror.onChange(traffic.updating.request);
  }
  for (const mirror of [context.pods, context.secrets, context.configMaps]) mirror.onChange(syncing.request);
  setInterval(syncing.request, TOKEN_CHECK_INTERVAL_MS);
  fleet.sweep();
  await traffic.updating.run();
  await syncing.run();

  await serve(sandbox.layout.nodeSocket, faultsOf(context, fleet, traffic));
  log('The nodes are ready');
}

void main();
