import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { cloneRoot, script } from '../clone';
import { run } from '../process/run';
import type { Sandbox } from '../settings';
import { storeEndpoint } from '../store';
import { syslogEndpoint } from '../syslog';
import { repositoryUrl } from './repository';

export type Files = ReadonlyMap<string, Buffer>;

/** The output of a build: the bundled programs that stand in for images, and the manifests for this sandbox. */
export interface Build {
  readonly programs: Files;
  readonly manifests: Files;
}

async function runBuildScript(root: string, file: string, env?: NodeJS.ProcessEnv): Promise<Files> {
  const staging = mkdtempSync(path.join(tmpdir(), 'howdah-'));
  const folder = path.join(staging, 'output');
  try {
    await run(script(path.relative(cloneRoot, path.join(root, file)), folder), { cwd: root, env });
    const names = existsSync(folder) ? readdirSync(folder) : [];
    return new Map(names.map((name) => [name, readFileSync(path.join(folder, name))]));
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/**
 * Changes neither the checkout nor the sandbox, so code that does not compile harms nothing that runs.
 *
 * @param root is the checkout to build, which may be of another version.
 */
export async function buildPlatform(sandbox: Sandbox, examples: boolean, root: string = cloneRoot): Promise<Build> {
  const syslog = syslogEndpoint(sandbox);
  const [programs, manifests] = await Promise.all([
    runBuildScript(root, 'scripts/bundle.ts'),
    runBuildScript(root, 'scripts/synth.ts', {
      HOWDAH_REPO_URL: repositoryUrl(sandbox),
      HOWDAH_EXAMPLES: String(examples),
      HOWDAH_API_SERVER_RANGES: `${sandbox.addresses.controlPlane}/32`,
      HOWDAH_SYSLOG_ADDRESS: `${syslog.host}:${syslog.port}`,
      HOWDAH_STORE_ENDPOINT: storeEndpoint(sandbox),
      HOWDAH_STORE_RANGES: `${sandbox.addresses.controlPlane}/32`,
    }),
  ]);
  return { programs, manifests };
}
