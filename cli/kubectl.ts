import type { KubeconfigChoice } from '../kube/credentials';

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
