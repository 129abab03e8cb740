import type { KubeClient } from '../../../kube/client';
import type { KubeconfigChoice } from '../../../kube/credentials';
import { findOrphans } from './find';
import { readClusterObjects } from './read';
import type { Inventory } from './report';

interface OrphansOptions extends KubeconfigChoice {
  readonly namespace?: string;
}

export async function orphans(client: KubeClient, options: OrphansOptions): Promise<Inventory> {
  const { objects, namespace, unchecked } = await readClusterObjects(client, options.namespace);
  return { version: 1, namespace, orphans: findOrphans(objects, formatKubectlCommand(options)), unchecked };
}

/** The start of a command to print, which reaches the same Kubernetes cluster as this program did. */
export function formatKubectlCommand({ kubeconfig, context }: KubeconfigChoice): string {
  const flags = Object.entries({ kubeconfig, context }).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name}=${quoteForShell(value)}`,
  );
  return ['kubectl', ...flags].join(' ');
}

function quoteForShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
