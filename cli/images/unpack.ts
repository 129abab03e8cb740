import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { unzipSync } from 'fflate';
import { decompress as unzstd } from 'fzstd';
import { extract } from 'tar-stream';
import { XzReadableStream } from 'xz-decompress';
import { file, symlink, type Tree } from './tree';

/** Decompresses the content in the format that the file name's extension indicates. */
export async function decompress(name: string, content: Uint8Array): Promise<Uint8Array> {
  if (name.endsWith('.xz')) return buffer(new XzReadableStream(new Blob([content]).stream()));
  if (name.endsWith('.zst')) return unzstd(content);
  if (name.endsWith('.gz')) return gunzipSync(content);
  return content;
}

/** Reads the files and links of a tar archive, which may be compressed. */
async function unpackTar(name: string, archive: Uint8Array): Promise<Tree> {
  const tree: Tree = new Map();
  const entries = extract();
  entries.end(await decompress(name, archive));
  for await (const entry of entries) {
    const { type, linkname, mode } = entry.header;
    const content = await buffer(entry);
    const at = path.posix.normalize(entry.header.name);
    if (type === 'file') tree.set(at, file(content, mode));
    if (type === 'symlink' && linkname) tree.set(at, symlink(linkname));
    const original = type === 'link' && linkname ? tree.get(path.posix.normalize(linkname)) : undefined;
    if (original) tree.set(at, original);
  }
  return tree;
}

const AR_SIGNATURE_BYTES = 8;
const AR_HEADER_BYTES = 60;

/** Reads the files that a Debian package installs. The package is an ar archive, which has them in `data.tar`. */
export function unpackDebianPackage(archive: Buffer): Promise<Tree> {
  for (let offset = AR_SIGNATURE_BYTES; offset < archive.length;) {
    const name = archive.toString('ascii', offset, offset + 16).replace(/\/? *$/, '');
    const size = Number(archive.toString('ascii', offset + 48, offset + 58));
    const start = offset + AR_HEADER_BYTES;
    if (name.startsWith('data.tar')) return unpackTar(name, archive.subarray(start, start + size));
    offset = start + size + (size % 2);
  }
  throw new Error('This is not a Debian package: it has no data.tar.');
}

/** Reads a `.conda` package, which is a zip archive of two tar archives. The package's metadata is under `info/`. */
export async function unpackCondaPackage(archive: Buffer): Promise<Tree> {
  const tree: Tree = new Map();
  for (const [name, content] of Object.entries(unzipSync(archive))) {
    if (!name.endsWith('.tar.zst')) continue;
    for (const [at, entry] of await unpackTar(name, content)) tree.set(at, entry);
  }
  return tree;
}
