import { execFile } from 'node:child_process';
import { Pod } from '../../kube/resources';
import { HUB, isolationTools, onHost } from '../../sandbox/network/namespaces';
import { POLICY_TABLE, REFUSED_SET } from '../../sandbox/network/policies';
import { podId } from '../../sandbox/node/local-pod';
import { run } from '../../sandbox/process/run';
import { client } from './client';
import { eventually } from './eventually';
import { uniqueName } from './namespaces';
import { sandboxUnderTest } from './sandbox';

// These helpers send real packets from inside the network namespace of a pod in an isolated sandbox.

/** A pod, or another host of the sandbox's network. */
export interface Host {
  /** The name of its network namespace in the sandbox. */
  readonly id: string;
  readonly address: string;
}

export interface Target {
  readonly address: string;
  /** For a Service, this is the pod and port behind it, because policies apply to those. */
  readonly behind?: { readonly address: string; readonly port: number };
}

export function podToHost(pod: Pod): Host {
  return { id: podId(pod), address: pod.status!.podIP! };
}

/** Starts a pod that does nothing, in a way that the restricted Pod Security level admits. */
export async function startIdlePod(
  namespace: string,
  labels: Record<string, string> = {},
  container: object = {},
): Promise<Host & { key: { name: string; namespace: string } }> {
  const key = { name: uniqueName('idle'), namespace };
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 65532,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const containers = [{ name: 'main', image: 'busybox', command: ['sleep', '3600'], securityContext, ...container }];
  await client.create(Pod, { metadata: { ...key, labels }, spec: { containers, terminationGracePeriodSeconds: 0 } });
  return eventually(async () => {
    const pod = await client.get(Pod, key);
    expect(pod?.status?.phase).toBe('Running');
    return { ...podToHost(pod!), key };
  });
}

/** Whether the hub has recorded that a NetworkPolicy refused this connection. */
export async function wasRefused(from: string, to: string, port: number, protocol = 'tcp'): Promise<boolean> {
  const sandbox = sandboxUnderTest();
  const list = ['list', 'set', 'ip', POLICY_TABLE, REFUSED_SET];
  const listed = await run(onHost(sandbox, HUB, [isolationTools(sandbox).nft, ...list]));
  return listed.includes(` ${from} . ${to} . ${protocol} . ${port} `);
}

/** Whether the other end answers within a second. A reset from a port where nothing listens is an answer too. */
function isAnswered(from: Host, address: string, port: number, protocol: 'tcp' | 'udp'): Promise<boolean> {
  const script = `exec 3<>/dev/${protocol}/${address}/${port}${protocol === 'udp' ? ' && echo >&3 && read <&3' : ''}`;
  const [program, ...args] = onHost(sandboxUnderTest(), from.id, ['bash', '-c', script]);
  return new Promise((resolve, reject) => {
    execFile(program, args, { timeout: 1000, env: { ...process.env, LC_ALL: 'C' } }, (error, _, stderr) => {
      if (!error || stderr.includes('Connection refused')) resolve(true);
      else if (error.killed) resolve(false);
      else reject(new Error(stderr));
    });
  });
}

/**
 * Whether a connection gets through. The result is true once an answer arrives, and false once the hub records that it
 * refused the packet. Silence alone decides nothing, so it is retried.
 */
export function reaches(from: Host, to: Target, port: number, protocol: 'tcp' | 'udp' = 'tcp'): Promise<boolean> {
  const seen = to.behind ?? { address: to.address, port };
  return eventually(async () => {
    if (await isAnswered(from, to.address, port, protocol)) return true;
    if (await wasRefused(from.address, seen.address, seen.port, protocol)) return false;
    throw new Error(`${to.address}:${port} does not answer ${from.address}, although no policy refused it.`);
  });
}
