import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Pod } from '../../kube/resources';
import { DEFAULT_PLATFORM_NAMESPACE } from '../../lib/api/v1/names';
import { cloneRoot } from '../../sandbox/clone';
import { type Build, buildPlatform } from '../../sandbox/deploy/build';
import { deployPlatform } from '../../sandbox/deploy/platform';
import { withLock } from '../../sandbox/lock';
import { run } from '../../sandbox/process/run';
import { client } from './client';
import { eventually } from './eventually';
import { AGENT, type Instance, readCommandLine } from './instances';
import { sandboxUnderTest } from './sandbox';

/** The last release, which this build must work with. */
export const EARLIER_COMMIT = '487e023d29c5b0032759effc880cc386177161db';

export interface Release extends Build {
  /** The tag of the release's controller image. */
  readonly version: string;
}

const hasExamples = (): boolean => existsSync(path.join(sandboxUnderTest().layout.folder, 'has-examples'));
const readPackageJson = (root: string) => JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));

/** Builds a release from the working tree. */
export async function buildCheckout(): Promise<Release> {
  return { ...(await buildPlatform(sandboxUnderTest(), hasExamples())), version: readPackageJson(cloneRoot).version };
}

/** Builds a commit by its own scripts, with this checkout's dependencies, and gives it a version of its own. */
export async function buildCommit(commit: string): Promise<Release> {
  await run(['git', 'cat-file', '-e', `${commit}^{commit}`], { cwd: cloneRoot }).catch((cause: unknown) => {
    const fix = 'If the clone is shallow, run `git fetch --unshallow`.';
    throw new Error(`This test builds the commit ${commit}, which is not in this clone. ${fix}`, { cause });
  });
  const root = mkdtempSync(path.join(tmpdir(), 'howdah-release-'));
  try {
    const archive = path.join(root, 'source.tar');
    await run(['git', 'archive', `--output=${archive}`, commit], { cwd: cloneRoot });
    await run(['tar', '-xf', archive], { cwd: root });
    symlinkSync(path.join(cloneRoot, 'node_modules'), path.join(root, 'node_modules'));
    const version = `0.0.0-g${commit.slice(0, 7)}`;
    writeFileSync(path.join(root, 'package.json'), JSON.stringify({ ...readPackageJson(root), version }));
    return { ...(await buildPlatform(sandboxUnderTest(), hasExamples(), root)), version };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** Deploys the release's CRDs, policies and controller, and waits until no controller of another version is left. */
export async function installRelease(release: Release): Promise<void> {
  const sandbox = sandboxUnderTest();
  await withLock(sandbox.layout.folder, () => deployPlatform(sandbox, release));
  await eventually(async () => {
    const pods = await client.list(Pod, { namespace: DEFAULT_PLATFORM_NAMESPACE });
    const tags = pods.map(({ spec }) => spec?.containers[0]?.image?.split(':').at(-1));
    expect([...new Set(tags)]).toEqual([release.version]);
  });
}

/** Whether the agent that runs in the pod is this release's, byte for byte. */
export async function isRunningRelease(instance: Instance, { programs }: Release): Promise<boolean> {
  const [pid] = await instance.pids(AGENT);
  const file = /\S+agent\.js/.exec(readCommandLine(pid!))![0];
  return readFileSync(file).equals(programs.get('agent.js')!);
}

/** Runs that release's command line. */
export async function runReleaseCli({ programs }: Release, ...args: string[]): Promise<string> {
  const folder = mkdtempSync(path.join(tmpdir(), 'howdah-release-'));
  try {
    writeFileSync(path.join(folder, 'howdah.js'), programs.get('howdah.js')!);
    return await run([process.execPath, path.join(folder, 'howdah.js'), ...args]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
