// The node stand-in: kubelet, kube-proxy, cluster DNS and volume provisioner for three nodes. Its argument is the
// sandbox's folder.
import { Node } from '../../kube/resources';
import { serveControlSocket } from '../control-socket';
import { buildLayout } from '../layout';
import { log } from '../log';
import { openSandbox } from '../settings';
import { CONTAINER_RECORD_PREFIX } from './container-process';
import { createNodeContext } from './context';
import { createFaultApi } from './faults';
import { linkPrograms } from './images';
import { serveKubelet } from './kubelet-server';
import { NetworkController } from './network-controller';
import { restrictPodFolders } from './pod-identity';
import { PodManager } from './pod-manager';
import { startProvisioner } from './provisioner';
import { SyncLoop } from './sync-loop';

const TOKEN_CHECK_INTERVAL_MS = 60_000;

async function main(): Promise<void> {
  const sandbox = openSandbox(buildLayout(process.argv[2]));
  const context = await createNodeContext(sandbox);
  const { client, records } = context;
  // To its pods, a restart of the stand-in is a reboot of their nodes.
  for (const name of records.names()) {
    if (name.startsWith(CONTAINER_RECORD_PREFIX)) await records.kill(name);
  }
  linkPrograms(sandbox);
  restrictPodFolders(sandbox.layout);

  const podManager = new PodManager(context, () => networkController.syncLoop.run());
  const networkController: NetworkController = new NetworkController(context, podManager);
  for (const machine of podManager.machines) {
    const node = machine.toNode(sandbox.addresses.controlPlane);
    await serveKubelet(sandbox, podManager, machine);
    await client.apply(Node, { metadata: node.metadata });
    await client.applyStatus(Node, node);
  }
  await startProvisioner(context);

  const podSyncLoop = new SyncLoop('Pods', () => podManager.sync());
  for (const informer of [context.services, context.pods, context.namespaces, context.networkPolicies, context.nodes]) {
    informer.onChange(networkController.syncLoop.request);
  }
  for (const informer of [context.pods, context.secrets, context.configMaps]) informer.onChange(podSyncLoop.request);
  setInterval(podSyncLoop.request, TOKEN_CHECK_INTERVAL_MS);
  podManager.removeOrphanedPodFolders();
  await networkController.syncLoop.run();
  await podSyncLoop.run();

  await serveControlSocket(sandbox.layout.nodeSocket, createFaultApi(context, podManager, networkController));
  log('The nodes are ready');
}

void main();
