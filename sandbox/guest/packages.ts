import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../lock';
import { printProgress } from '../log';
import { run } from '../process/run';
import { apt, updatePackageLists } from '../tools/debian';
import { cacheFolder } from '../tools/install';

/** Returns a folder of the tool cache. On first use, `fill` creates the folder's content. */
export async function ensureCachedFolder(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = cacheFolder(name);
  // The marker is written last, so that an interrupted attempt starts over.
  const marker = path.join(folder, '.installed');
  await withLock(folder, async () => {
    if (existsSync(marker)) return;
    printProgress(`Making ${folder}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    await fill(folder);
    writeFileSync(marker, '');
  });
  return folder;
}

/** Returns these packages and all their dependencies, as for a system on which nothing is installed yet. */
export async function resolveDependencies(packages: readonly string[]): Promise<string[]> {
  await updatePackageLists();
  const options = ['-o', 'Dir::State::status=/dev/null', '--simulate', '--no-install-recommends'];
  const plan = await run(apt('install', ...options, ...packages));
  return [...plan.matchAll(/^Inst (\S+)/gm)].flatMap((match) => match[1] ?? []);
}

/** Makes a root file system in a new folder, from the files of these packages. None of their scripts runs. */
export async function unpackRoot(packages: readonly string[], root: string): Promise<void> {
  for (const folder of ['bin', 'sbin', 'lib', 'lib64']) {
    mkdirSync(path.join(root, 'usr', folder), { recursive: true });
    symlinkSync(`usr/${folder}`, path.join(root, folder));
  }
  const downloads = mkdtempSync(`${root}-packages-`);
  await run(apt('download', ...packages), { cwd: downloads });
  // Unlike `dpkg -x`, this keeps the links above when a package has a folder of the same name.
  const extract = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"';
  for (const archive of readdirSync(downloads)) {
    await run(['bash', '-o', 'pipefail', '-c', extract, path.join(downloads, archive), root]);
  }
  const unneeded = ['doc', 'man', 'info', 'locale'].map((folder) => path.join(root, 'usr/share', folder));
  for (const folder of [downloads, ...unneeded]) rmSync(folder, { recursive: true, force: true });
}
