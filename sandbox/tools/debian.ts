import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { writeAtomically } from '../atomic-file';
import { homeFolder } from '../layout';
import { type Command, run, shellQuote } from '../process/run';
import type { Tool } from './tool';

let listsUpdated: Promise<unknown> | undefined;

/** Builds an apt-get command with private package lists, so that it needs no root and ignores stale system lists. */
export function apt(...args: string[]): Command {
  const state = path.join(homeFolder(), 'apt');
  for (const folder of ['lists', 'archives']) mkdirSync(path.join(state, folder, 'partial'), { recursive: true });
  const options = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, 'Debug::NoLocking=true'];
  return ['apt-get', ...options.flatMap((option) => ['-o', option]), ...args];
}

export async function updatePackageLists(): Promise<void> {
  await (listsUpdated ??= run(apt('update')));
}

/** The folders under `root` where Debian's packages put shared libraries. */
export function libraryFolders(root: string): string[] {
  return ['usr/lib', 'lib']
    .map((folder) => path.join(root, folder))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => path.join(folder, name)))
    .filter((folder) => folder.includes('-linux-'));
}

function exposeInBin(file: string, folders: readonly string[], root: string, bin: string): void {
  const libraries = libraryFolders(root);
  const unpacked = [...folders.map((folder) => path.join(root, folder)), ...libraries]
    .map((folder) => path.join(folder, file))
    .find((candidate) => existsSync(candidate));
  if (!unpacked) throw new Error(`The packages hold no ${file}.`);
  if (libraries.length === 0 || file.endsWith('.so')) {
    symlinkSync(unpacked, path.join(bin, file));
  } else {
    const script = `#!/bin/sh\nLD_LIBRARY_PATH=${shellQuote(libraries.join(':'))} exec ${shellQuote(unpacked)} "$@"\n`;
    writeAtomically(path.join(bin, file), script, 0o755);
  }
}

/** Downloads from the machine's own release, with the dependencies that the system lacks. */
async function download(packages: readonly string[], folder: string): Promise<void> {
  const plan = await run(apt('install', '--simulate', '--no-install-recommends', ...packages));
  const missing = [...plan.matchAll(/^Inst (\S+)/gm)].flatMap((match) => match[1] ?? []);
  await run(apt('download', ...new Set([...packages, ...missing])), { cwd: folder });
}

/** Downloads from another release of Debian, on the mirror that the machine uses. */
async function downloadFromRelease(release: string, packages: readonly string[], folder: string): Promise<void> {
  const [mirror] = (await run(apt('indextargets', '--format', '$(REPO_URI)', 'Label: Debian'))).split('\n');
  if (!mirror) throw new Error(`apt has no Debian mirror among its sources, so it cannot fetch from ${release}.`);
  const state = path.join(folder, '..', 'apt');
  mkdirSync(path.join(state, 'lists', 'partial'), { recursive: true });
  writeFileSync(path.join(state, 'sources.list'), `deb ${mirror} ${release} main\n`);
  const options = [
    `Dir::Etc::SourceList=${state}/sources.list`,
    'Dir::Etc::SourceParts=/dev/null',
    `Dir::State::Lists=${state}/lists`,
    'Dir::State::status=/dev/null',
    `Dir::Cache=${state}`,
    'Debug::NoLocking=true',
  ].flatMap((option) => ['-o', option]);
  await run(['apt-get', ...options, 'update']);
  await run(['apt-get', ...options, 'download', ...packages], { cwd: folder });
  rmSync(state, { recursive: true });
}

/** Unpacks packages, and the dependencies that the system lacks, without installing them: no service starts. */
export async function unpackFromDebian(tool: Tool, packages: readonly string[], prefix: string): Promise<void> {
  await updatePackageLists();
  const downloads = path.join(prefix, 'debs');
  const root = path.join(prefix, 'root');
  const bin = path.join(prefix, 'bin');
  for (const folder of [downloads, root, bin]) mkdirSync(folder, { recursive: true });
  if (tool.debianRelease) await downloadFromRelease(tool.debianRelease, packages, downloads);
  else await download(packages, downloads);
  for (const archive of readdirSync(downloads)) await run(['dpkg', '-x', path.join(downloads, archive), root]);
  for (const file of tool.files) exposeInBin(file, tool.packagedIn ?? ['usr/bin', 'usr/sbin'], root, bin);
}
