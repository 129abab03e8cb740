import type { KubeClient } from '../../kube/client';
import { getErrorMessage } from '../../kube/errors';
import { Lease, Node } from '../../kube/resources';
import { kubeconfigPath } from '../credentials';
import { log } from '../log';
import { ProcessRecords } from '../process/records';
import type { Sandbox } from '../settings';
import { formatFlags } from '../supervisor/daemon';
import { GUEST } from './guest';
import { startInHub } from './hub';

const NAME = 'node-lifecycle-controller';
const HEARTBEAT_MS = 5000;

/**
 * Runs Kubernetes' node lifecycle controller, which an ordinary sandbox leaves out, until the returned function is
 * called. Meanwhile this process renews a Lease for each of the stand-in's nodes, which send no heartbeats themselves.
 */
export async function startNodeLifecycle(sandbox: Sandbox, client: KubeClient): Promise<() => Promise<void>> {
  const records = new ProcessRecords(sandbox.layout.processes);
  const standIns = (await client.list(Node)).map(({ metadata }) => metadata.name).filter((name) => name !== GUEST);
  async function renew(): Promise<void> {
    // A Lease's time has six decimal places.
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    for (const name of standIns) {
      await client.apply(Lease, {
        metadata: { namespace: 'kube-node-lease', name },
        spec: { holderIdentity: name, renewTime },
      });
    }
  }
  await records.kill(NAME);
  await renew();
  const timer = setInterval(() => void renew().catch((error: unknown) => log(getErrorMessage(error))), HEARTBEAT_MS);
  const options = formatFlags({
    kubeconfig: kubeconfigPath(sandbox.layout, 'controller-manager'),
    controllers: NAME,
    'leader-elect': false,
    'secure-port': 0,
  });
  // Without the heartbeats the controller would declare every node lost, so it is killed whenever this process dies.
  startInHub(sandbox, NAME, ['setpriv', '--pdeathsig', 'KILL', sandbox.tools.controllerManager, ...options]);
  return async () => {
    await records.kill(NAME);
    clearInterval(timer);
  };
}
