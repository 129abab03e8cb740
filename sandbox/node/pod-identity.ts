import { chmodSync, chownSync } from 'node:fs';
import type { Container, PodSpec } from '../../kube/resources';
import type { Owner } from '../atomic-file';
import { type Layout, runningAsRoot } from '../layout';
import { ContainerWaitingError } from './pod-status';

/** The user ID of a container that sets no `runAsUser`, in place of the image's own user. */
const DEFAULT_ID = 65532;
/** Every pod is in this group, and no user of the machine is. */
const PODS_GROUP = 65533;

export interface Identity extends Owner {
  /** The pod's `runAsUser`. */
  readonly runAsUser: number | undefined;
  /** The words to put before a command to run it as this user. */
  readonly prefix: readonly string[];
}

/** Keeps other users of the machine out of the pods' tokens and data, whose modes are as open as inside a real pod. */
export function restrictPodFolders({ pods, volumes }: Layout): void {
  for (const folder of [pods, volumes]) {
    if (runningAsRoot) chownSync(folder, 0, PODS_GROUP);
    chmodSync(folder, runningAsRoot ? 0o750 : 0o700);
  }
}

/**
 * Chooses a container's user and groups. Only root can change the user, so any other user's pods run as that user. No
 * pod may run as root, because nothing confines it.
 */
export function resolveIdentity(spec: PodSpec, container: Container): Identity {
  const { runAsUser, runAsGroup } = { ...spec.securityContext, ...container.securityContext };
  const uid = runAsUser ?? DEFAULT_ID;
  const gid = runAsGroup ?? uid;
  if (uid === 0 || gid === 0) {
    throw new ContainerWaitingError(
      'UnsupportedBySandbox',
      'The sandbox runs no pod as root. Set runAsUser and runAsGroup.',
    );
  }
  if (!runningAsRoot) return { uid: process.getuid?.() ?? uid, gid: process.getgid?.() ?? gid, runAsUser, prefix: [] };
  const { fsGroup = gid, supplementalGroups = [] } = spec.securityContext ?? {};
  const groups = [PODS_GROUP, fsGroup, ...supplementalGroups].filter((group) => group !== 0).join(',');
  return {
    uid,
    gid,
    runAsUser,
    prefix: ['setpriv', `--reuid=${uid}`, `--regid=${gid}`, `--groups=${groups}`, '--nnp', '--'],
  };
}
