// Finds the login that `docker login` or `podman login` stored for a registry.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { z } from 'zod';

export type Credentials = { readonly username: string; readonly password: string } | { readonly identityToken: string };

const text = z.string().optional();
const configSchema = z.object({
  auths: z
    .record(z.string(), z.object({ auth: text, username: text, password: text, identitytoken: text }))
    .default({}),
  credHelpers: z.record(z.string(), z.string()).default({}),
  credsStore: text,
});
const helperAnswerSchema = z.object({ Username: z.string(), Secret: z.string() });

/** Parses JSON that holds passwords. The parser's own error is not passed on, because it quotes the text. */
function parseSecretJson<T>(schema: z.ZodType<T>, json: string, complaint: string): T {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    throw new Error(complaint);
  }
}

function askHelper(helper: string, server: string): Credentials | undefined {
  const program = `docker-credential-${helper}`;
  const { error, status, stdout } = spawnSync(program, ['get'], {
    input: server,
    encoding: 'utf8',
    env: process.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  if (error && status === null) {
    throw new Error(
      `Docker's config file names the credential helper ${program}, which could not be run (${error.message}). Put it on PATH.`,
    );
  }
  if (status !== 0 && /credentials not found/i.test(stdout)) return undefined;
  const complaint = `${program} gave no credentials for ${server}. Log in again with \`docker login\`.`;
  const { Username, Secret } = parseSecretJson(helperAnswerSchema, status === 0 ? stdout : '', complaint);
  return Username === '<token>' ? { identityToken: Secret } : { username: Username, password: Secret };
}

function readCredentials(file: string, server: string): Credentials | undefined {
  const config = parseSecretJson(
    configSchema,
    readFileSync(file, 'utf8').trim() || '{}',
    `${file} is not a valid config file of Docker.`,
  );
  const host = (key: string): string => key.replace(/^https?:\/\/([^/]*).*/, '$1');
  const helper = config.credHelpers[server] ?? config.credsStore;
  const fromHelper = helper ? askHelper(helper, server) : undefined;
  if (fromHelper) return fromHelper;

  const entry = Object.entries(config.auths).find(([key]) => host(key) === host(server))?.[1];
  if (entry?.identitytoken) return { identityToken: entry.identitytoken };
  const [, username = entry?.username, password = entry?.password] =
    /^([^:]*):(.*)$/s.exec(Buffer.from(entry?.auth ?? '', 'base64').toString()) ?? [];
  return username && password ? { username, password } : undefined;
}

/** Looks in Docker's config file and then in Podman's. A variable that names a file limits the search to that file. */
export function findCredentials(server: string): Credentials | undefined {
  const { REGISTRY_AUTH_FILE, DOCKER_CONFIG, XDG_RUNTIME_DIR } = process.env;
  const named = [REGISTRY_AUTH_FILE, DOCKER_CONFIG && path.join(DOCKER_CONFIG, 'config.json')];
  const usual = [
    path.join(homedir(), '.docker/config.json'),
    XDG_RUNTIME_DIR && path.join(XDG_RUNTIME_DIR, 'containers/auth.json'),
    path.join(homedir(), '.config/containers/auth.json'),
  ];
  for (const file of named.some(Boolean) ? named : usual) {
    const credentials = file && existsSync(file) ? readCredentials(file, server) : undefined;
    if (credentials) return credentials;
  }
  return undefined;
}
