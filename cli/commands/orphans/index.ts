import type { Command } from 'commander';
import type { KubeClient } from '../../../kube/client';
import type { KubeconfigChoice } from '../../../kube/credentials';
import { createClient, type GlobalOptions } from '../../command-line/options';
import { printOutput } from '../../terminal/io';
import { findOrphans } from './find';
import { readClusterObjects } from './read';
import { formatInventory, type Inventory } from './report';

interface OrphansOptions extends KubeconfigChoice {
  readonly namespace?: string;
}

export function registerOrphans(program: Command): void {
  program
    .command('orphans')
    .description('List retained data that nothing declares, in every namespace unless -n names one. Deletes nothing')
    .action(async () => {
      const options = program.opts<GlobalOptions>();
      const inventory = await orphans(createClient(program), options);
      printOutput({ text: formatInventory(inventory), data: inventory }, options.output);
    });
}

export async function orphans(client: KubeClient, options: OrphansOptions): Promise<Inventory> {
  const { objects, namespace, unchecked } = await readClusterObjects(client, options.namespace);
  return { version: 1, namespace, orphans: findOrphans(objects, formatKubectlCommand(options)), unchecked };
}

/** Formats the start of a kubectl command that reaches the same Kubernetes cluster as this program did. */
export function formatKubectlCommand({ kubeconfig, context }: KubeconfigChoice): string {
  const flags = Object.entries({ kubeconfig, context }).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name}=${quoteForShell(value)}`,
  );
  return ['kubectl', ...flags].join(' ');
}

function quoteForShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
