import { chownSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import type { Container } from '../../kube/resources';
import { ports } from '../network/addresses';
import { onHost } from '../network/namespaces';
import type { Command } from '../process/run';
import { createTranslator, expandVariables, resolveVariables } from './container-environment';
import { hostsFile } from './hosts-files';
import type { Image } from './images';
import type { LocalPod } from './local-pod';
import { type Identity, resolveIdentity } from './pod-identity';
import type { PodVolumes } from './pod-volumes';

/** How to run a container's command, or any other "inside" that container. */
export interface LaunchSpec {
  readonly command: readonly string[];
  readonly cwd: string;
  readonly identity: Identity;
  readonly stopSignal: NodeJS.Signals;
  /** Wraps `command` so that it runs with the container's network, user and environment. */
  readonly inside: (command: readonly string[]) => Command;
  /**
   * The environment for `inside`. Only the container's command sees the real names, and the wrapping programs do not.
   */
  readonly env: Readonly<Record<string, string>>;
  /** Rewrites a word of a probe's or hook's command. */
  readonly resolve: (word: string) => string;
}

/**
 * The programs that enter the pod's network and change the user may run as root, so no variable of the pod may reach
 * them: LD_PRELOAD or PATH would make them run the pod's code. A value cannot be passed as an argument either, since
 * any user could read it. So the values are passed under numbered names, and `env` restores the real names after the
 * user has changed.
 */
function encodeVariables(variables: ReadonlyMap<string, string>): { env: Record<string, string>; restore: string[] } {
  const entries = [...variables];
  const quoted = (name: string): string => `'${name.replace(/['\\]/g, '\\$&')}'`;
  const assignments = entries.map(([name], index) => `${quoted(name)}=\${V${index}}`);
  return {
    env: {
      PATH: process.env.PATH ?? '',
      ...Object.fromEntries(entries.map(([, value], index) => [`V${index}`, value])),
    },
    restore: ['env', '-S', ['-i', '--', ...assignments].join(' ')],
  };
}

/** Writes the passwd and group files for libnss-wrapper, since this machine does not know the container's user ID. */
function writeUserFiles(
  localPod: LocalPod,
  container: string,
  image: Image,
  { uid, gid, runAsUser }: Identity,
): Record<string, string> {
  const home = localPod.file(container, 'home');
  const passwd = localPod.file(container, 'passwd');
  const group = localPod.file(container, 'group');
  if (!existsSync(home)) mkdirSync(home);
  chownSync(home, uid, gid);
  // As on a real node, an ID that the pod asks for and the image does not know has no name.
  const named = runAsUser === undefined || runAsUser === (image.userId ?? runAsUser);
  writeFileSync(passwd, named ? `${image.user}:x:${uid}:${gid}::${home}:/bin/sh\n` : '');
  writeFileSync(group, named ? `${image.user}:x:${gid}:\n` : '');
  return { HOME: home, NSS_WRAPPER_PASSWD: passwd, NSS_WRAPPER_GROUP: group };
}

export function prepareLaunchSpec(
  localPod: LocalPod,
  volumes: PodVolumes,
  container: Container,
  image: Image,
): LaunchSpec {
  const { sandbox } = localPod.context;
  const identity = resolveIdentity(localPod.spec, container);
  const mounts = volumes.prepareMounts(container);
  const mountedPasswd = mounts.get('/etc/passwd');
  const translate = createTranslator(mounts, sandbox.network === 'loopback' ? localPod.address : undefined);
  const hostname = localPod.spec.hostname ?? localPod.pod.metadata.name;
  const provided = {
    PATH: image.path.join(':'),
    HOSTNAME: hostname,
    KUBERNETES_SERVICE_HOST: sandbox.addresses.controlPlane,
    KUBERNETES_SERVICE_PORT: String(ports.apiServer),
    LD_PRELOAD: sandbox.tools.nssWrapper,
    NSS_WRAPPER_HOSTS: hostsFile(sandbox.layout, localPod.namespace),
    NSS_WRAPPER_HOSTNAME: hostname,
    // With more names than its default limit of 100, which a few databases reach, libnss-wrapper resolves none.
    NSS_WRAPPER_MAX_HOSTENTS: '20000',
    ...writeUserFiles(localPod, container.name, image, identity),
    ...(mountedPasswd && { NSS_WRAPPER_PASSWD: mountedPasswd }),
    // A container's own tini is not process 1 here, and needs this to adopt orphans.
    TINI_SUBREAPER: '1',
  };
  const variables = new Map([...Object.entries(provided), ...resolveVariables(container, localPod, translate)]);
  const { env, restore } = encodeVariables(variables);
  const resolve = (word: string): string => expandVariables(translate(word), variables);
  const workingDir = container.workingDir && translate(container.workingDir);
  return {
    command: [...(container.command ?? image.entrypoint), ...(container.args ?? [])].map(resolve),
    // A working directory that is in the image, and not in a volume, does not exist on this machine.
    cwd: workingDir && workingDir !== container.workingDir ? workingDir : localPod.file(container.name, 'home'),
    identity,
    stopSignal: image.stopSignal ?? 'SIGTERM',
    inside: (command) => onHost(sandbox, localPod.id, ['env', ...identity.prefix, ...restore, ...command]),
    env,
    resolve,
  };
}
