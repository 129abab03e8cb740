import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { isManifestPath } from '../../manifests/files';
import { LIMITS } from '../../manifests/yaml/limits';

/** Finds the commit that a revision names in the repository around `cwd`. */
export function findCommit(cwd: string, revision: string): string | undefined {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`];
  const { status, stdout } = spawnSync('git', args, { cwd, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

/** Whether `target` lies in the work tree around `cwd`. */
export function isInRepository(cwd: string, target: string): boolean {
  const up = runGit(cwd, ['rev-parse', '--show-cdup']).toString().trim();
  return path.relative(path.resolve(cwd, up), path.resolve(cwd, target)).split(path.sep)[0] !== '..';
}

interface CommittedFile {
  /** The path below the folder that was asked for. It is empty if a single file was asked for. */
  readonly below: string;
  readonly bytes: Buffer;
}

/** Reads the manifests at `where`, which is relative to `cwd`. Returns `undefined` if the commit has nothing there. */
export function readCommitted(cwd: string, commit: string, where: string): CommittedFile[] | undefined {
  const prefix = runGit(cwd, ['rev-parse', '--show-prefix']).toString().replace(/\n$/, '');
  const top = path.posix.join(prefix, path.relative(cwd, path.resolve(cwd, where)).replaceAll(path.sep, '/'));
  const folder = top === '.' ? '' : top.replace(/\/$/, '');
  const [found] = lookUpObjects(cwd, [`${commit}:${folder}`]);
  if (!found) return undefined;
  if (found.type === 'blob') return readBlobs(cwd, [{ ...found, below: '' }]);

  const entries = runGit(cwd, ['ls-tree', '-r', '-z', '--full-tree', found.id]).toString().split('\0').filter(Boolean);
  const names = entries.flatMap((entry) => {
    const below = entry.slice(entry.indexOf('\t') + 1);
    if (entry.startsWith('160000')) {
      throw new Error(`${path.join(where, below)} is a submodule. Check both revisions out, and compare the folders.`);
    }
    return isManifestPath(below.split('/')) ? [below] : [];
  });
  const objects = lookUpObjects(
    cwd,
    names.map((below) => `${commit}:${path.posix.join(folder, below)}`),
  );
  const blobs = names.flatMap((below, index) => {
    const object = objects[index];
    if (!object) throw new Error(`${path.join(where, below)} links to nothing in the commit ${commit.slice(0, 12)}.`);
    return object.type === 'blob' ? [{ ...object, below }] : [];
  });
  return readBlobs(cwd, blobs);
}

interface GitObject {
  readonly id: string;
  readonly type: string;
  readonly size: number;
}

function lookUpObjects(cwd: string, names: readonly string[]): (GitObject | undefined)[] {
  const lines = runGit(cwd, ['cat-file', '--batch-check', '--follow-symlinks'], names).toString().split('\n');
  return names.map(() => {
    const line = lines.shift() ?? '';
    // For a link that Git cannot follow, the next line holds the link's target, which is skipped.
    if (/^(symlink|dangling|loop|notdir) \d+$/.test(line)) lines.shift();
    const [, id, type = '', size] = /^([\da-f]+) (blob|tree) (\d+)$/.exec(line) ?? [];
    return id === undefined ? undefined : { id, type, size: Number(size) };
  });
}

function readBlobs(cwd: string, blobs: readonly (GitObject & { below: string })[]): CommittedFile[] {
  const ids = blobs.filter(({ size }) => size <= LIMITS.bytes).map(({ id }) => id);
  const output = runGit(cwd, ['cat-file', '--batch'], ids);
  let end = -1;
  return blobs.map(({ below, size }) => {
    // A file over the size limit is refused by its length alone, so its content is not read.
    if (size > LIMITS.bytes) return { below, bytes: Buffer.alloc(LIMITS.bytes + 1) };
    const start = output.indexOf('\n', end + 1) + 1;
    end = start + size;
    return { below, bytes: output.subarray(start, end) };
  });
}

function runGit(cwd: string, args: readonly string[], lines: readonly string[] = []): Buffer {
  const input = lines.map((line) => `${line}\n`).join('');
  const { status, stdout, stderr, error } = spawnSync('git', args, { cwd, input, maxBuffer: Infinity });
  if (status !== 0) throw new Error(`git ${args[0]} failed: ${error?.message ?? stderr.toString().trim()}`);
  return stdout;
}
