import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import path from 'node:path';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { readOptionalFile } from './files';

const CHANNEL = 'conda-forge';

const settingsSchema = z.object({
  channels: z.array(z.string()).catch([]),
  mirrored_channels: z.record(z.string(), z.array(z.string())).catch({}),
  custom_channels: z.record(z.string(), z.string()).catch({}),
  channel_alias: z.string().optional().catch(undefined),
});

/** Runs the machine's conda client with `--json`. Returns `undefined` if the machine has no client. */
export function runCondaClient(args: readonly string[], env: NodeJS.ProcessEnv = {}): unknown {
  for (const client of [process.env.MAMBA_EXE, 'micromamba', 'mamba', process.env.CONDA_EXE, 'conda']) {
    if (!client) continue;
    const { error, stdout } = spawnSync(client, [...args, '--json'], {
      encoding: 'utf8',
      env: { ...process.env, ...env },
      maxBuffer: 64 * 1024 * 1024,
    });
    if (error) continue;
    try {
      return JSON.parse(stdout);
    } catch {
      // The client's output is not quoted, because it may hold a mirror's address with its password.
      throw new Error(`\`${path.basename(client)} ${args[0]}\` failed. Run it yourself to see why.`);
    }
  }
  return undefined;
}

function listAddresses(settings: unknown): string[] {
  const parsed = settingsSchema.safeParse(settings).data;
  if (!parsed) return [];
  const parents = [parsed.custom_channels[CHANNEL], parsed.channel_alias].filter((parent) => parent !== undefined);
  return [
    ...(parsed.mirrored_channels[CHANNEL] ?? []),
    ...parsed.channels.flatMap((channel) => /^(https?:.*\/conda-forge)(\/[\w-]+)?\/?$/.exec(channel)?.[1] ?? []),
    ...parents.map((parent) => `${parent.replace(/\/+$/, '')}/${CHANNEL}`),
  ].map((address) => address.replace(/\$\{?(\w+)\}?/g, (match, name: string) => process.env[name] ?? match));
}

/**
 * Lists the addresses of conda-forge that conda or mamba is set up with. The configuration files are read first,
 * because a client hides the passwords in what it prints. If the files name no address, the client is asked for its
 * default.
 */
export function findCondaMirrors(): string[] {
  const { CONDARC, MAMBARC, CONDA_CHANNEL_ALIAS, MAMBA_CHANNEL_ALIAS } = process.env;
  const inHome = ['.mambarc', '.condarc', '.conda/condarc', '.config/conda/.condarc'].map((name) =>
    path.join(homedir(), name),
  );
  const files = [MAMBARC, CONDARC, ...inHome, '/etc/conda/.condarc', '/etc/conda/condarc'].filter(
    (name) => name !== undefined,
  );
  const configured = [
    { channel_alias: MAMBA_CHANNEL_ALIAS ?? CONDA_CHANNEL_ALIAS },
    ...files.map((name): unknown => parseDocument(readOptionalFile(name)).toJS()),
  ].flatMap(listAddresses);
  return [
    ...new Set(
      configured.length > 0 ? configured : listAddresses(runCondaClient(['info'], { CONDA_CHANNELS: CHANNEL })),
    ),
  ];
}
