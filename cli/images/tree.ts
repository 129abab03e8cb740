import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';

export type TreeEntry =
  | { readonly type: 'file'; readonly content: Uint8Array; readonly mode: number }
  | { readonly type: 'symlink'; readonly target: string }
  | { readonly type: 'directory'; readonly mode: number };

/** Files in memory, by their path with no leading slash. The folders above an entry need no entry of their own. */
export type Tree = Map<string, TreeEntry>;

export function file(content: Uint8Array | string, mode = 0o644): TreeEntry {
  return { type: 'file', content: typeof content === 'string' ? Buffer.from(content) : content, mode };
}

export function symlink(target: string): TreeEntry {
  return { type: 'symlink', target };
}

/** Moves every entry into a folder. */
export function moveUnder(folder: string, tree: Tree): Tree {
  return new Map([...tree].map(([name, entry]) => [path.posix.join(folder, name), entry]));
}

/** Reads a file of the tree, following symbolic links. */
export function readTreeFile(tree: Tree, name: string, linksLeft = 8): Uint8Array | undefined {
  const entry = tree.get(name);
  if (entry?.type === 'file') return entry.content;
  if (entry?.type !== 'symlink' || linksLeft === 0) return undefined;
  return readTreeFile(tree, path.posix.resolve('/', name, '..', entry.target).slice(1), linksLeft - 1);
}

/** Lists every entry and the folders above it. The order depends on nothing but the names, and parents come first. */
export function listEntries(tree: Tree): [string, TreeEntry][] {
  const all = new Map(tree);
  for (const name of tree.keys()) {
    for (
      let folder = path.posix.dirname(name);
      folder.length > 0 && folder !== '.';
      folder = path.posix.dirname(folder)
    ) {
      if (folder === '/') throw new Error(`The path ${name} must not start with a slash.`);
      if (!all.has(folder)) all.set(folder, { type: 'directory', mode: 0o755 });
    }
  }
  return [...all].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Writes the tree into a new folder, with its own modes whatever the umask is. */
export function writeTree(tree: Tree, folder: string): void {
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o755);
  for (const [name, entry] of listEntries(tree)) {
    const target = path.join(folder, name);
    if (entry.type === 'symlink') {
      symlinkSync(entry.target, target);
      continue;
    }
    if (entry.type === 'file') writeFileSync(target, entry.content);
    else mkdirSync(target);
    chmodSync(target, entry.mode);
  }
}

/** Reads a folder's files, folders and symbolic links into memory. */
export function readTree(folder: string): Tree {
  const tree: Tree = new Map();
  for (const child of readdirSync(folder, { withFileTypes: true })) {
    const source = path.join(folder, child.name);
    if (child.isSymbolicLink()) {
      tree.set(child.name, symlink(readlinkSync(source)));
    } else if (child.isFile()) {
      tree.set(child.name, file(readFileSync(source), statSync(source).mode & 0o7777));
    } else if (child.isDirectory()) {
      tree.set(child.name, { type: 'directory', mode: statSync(source).mode & 0o7777 });
      for (const [name, entry] of moveUnder(child.name, readTree(source))) tree.set(name, entry);
    }
  }
  return tree;
}
