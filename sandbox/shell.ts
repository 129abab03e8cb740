import path from 'node:path';
import { writeAtomically } from './atomic-file';
import { CLIENTS, onHost } from './network/namespaces';
import { type Command, shellQuote } from './process/run';
import type { Sandbox } from './settings';

/** Writes the wrapper scripts for the user's PATH. On an isolated network, each script enters the network itself. */
export function writeCommands(sandbox: Sandbox): void {
  const { layout, tools } = sandbox;
  const howdah: Command = [tools.node, path.join(layout.programs, 'howdah.js')];
  const commands: Record<string, Command> = {
    kubectl: [tools.kubectl],
    psql: [tools.psql],
    howdah,
    'kubectl-howdah': howdah,
  };
  for (const [name, command] of Object.entries(commands)) {
    const line = onHost(sandbox, CLIENTS, command).map(shellQuote).join(' ');
    writeAtomically(path.join(layout.bin, name), `#!/bin/sh\nexec ${line} "$@"\n`, 0o755);
  }
}

export function buildSandboxEnvironment({ layout }: Sandbox): Record<string, string> {
  const rest = (process.env.PATH ?? '').split(':').filter((folder) => folder !== layout.bin);
  return { HOWDAH_SANDBOX: layout.folder, KUBECONFIG: layout.kubeconfig, PATH: [layout.bin, ...rest].join(':') };
}

/** `$PATH` is left for the shell to expand, because under `npm run` this process's PATH includes npm's own folders. */
export function shellExports({ layout }: Sandbox): string {
  return [
    `export HOWDAH_SANDBOX=${shellQuote(layout.folder)}`,
    `export KUBECONFIG=${shellQuote(layout.kubeconfig)}`,
    `export PATH=${shellQuote(layout.bin)}:"$PATH"`,
  ].join('\n');
}
