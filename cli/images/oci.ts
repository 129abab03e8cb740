// Builds OCI images in memory. Nothing in them depends on the time, the user or the machine.
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'fflate';
import { pack } from 'tar-stream';
import { sha256 } from './files';
import type { Architecture } from './pins';
import { listEntries, type Tree } from './tree';

export const INDEX_TYPE = 'application/vnd.oci.image.index.v1+json';
const MANIFEST_TYPE = 'application/vnd.oci.image.manifest.v1+json';
const CONFIG_TYPE = 'application/vnd.oci.image.config.v1+json';
const LAYER_TYPE = 'application/vnd.oci.image.layer.v1.tar';

export interface Blob {
  readonly mediaType: string;
  readonly digest: string;
  readonly content: Uint8Array;
}

/** An image for one architecture. */
export interface Image {
  readonly architecture: Architecture;
  readonly manifest: Blob;
  readonly config: Blob;
  readonly layers: readonly Blob[];
}

export interface ImageSpec {
  readonly architecture: Architecture;
  /** One tree for each layer, the lowest first. Root owns every file. */
  readonly layers: readonly Tree[];
  readonly config: {
    readonly User?: string;
    readonly Env?: readonly string[];
    readonly Entrypoint?: readonly string[];
    readonly Cmd?: readonly string[];
    readonly WorkingDir?: string;
    readonly Labels?: Readonly<Record<string, string>>;
  };
  /** Whether to gzip the layers, which is the default. Plain layers are quicker to write and to import. */
  readonly compress?: boolean;
}

function buildBlob(mediaType: string, content: Uint8Array): Blob {
  return { mediaType, digest: `sha256:${sha256(content)}`, content };
}

function buildJsonBlob(mediaType: string, value: object): Blob {
  return buildBlob(mediaType, Buffer.from(JSON.stringify(value)));
}

export function describeBlob({ mediaType, digest, content }: Blob): {
  mediaType: string;
  digest: string;
  size: number;
} {
  return { mediaType, digest, size: content.length };
}

export function packTar(tree: Tree): Promise<Buffer> {
  const archive = pack();
  for (const [name, entry] of listEntries(tree)) {
    const common = { name, uid: 0, gid: 0, mtime: new Date(0) };
    if (entry.type === 'symlink') archive.entry({ ...common, type: 'symlink', mode: 0o777, linkname: entry.target });
    else if (entry.type === 'directory')
      archive.entry({ ...common, name: `${name}/`, type: 'directory', mode: entry.mode });
    else
      archive.entry(
        { ...common, type: 'file', mode: entry.mode },
        Buffer.from(entry.content.buffer, entry.content.byteOffset, entry.content.length),
      );
  }
  archive.finalize();
  return buffer(archive);
}

export async function buildImage({
  architecture,
  layers: trees,
  config: settings,
  compress = true,
}: ImageSpec): Promise<Image> {
  const layers: Blob[] = [];
  const diffIds: string[] = [];
  for (const tree of trees) {
    const plain = buildBlob(LAYER_TYPE, await packTar(tree));
    diffIds.push(plain.digest);
    // Node.js's own zlib is not used, because its output, and so the digest, differs between versions and processors.
    layers.push(compress ? buildBlob(`${LAYER_TYPE}+gzip`, gzipSync(plain.content, { level: 3, mtime: 0 })) : plain);
  }
  const config = buildJsonBlob(CONFIG_TYPE, {
    created: '1970-01-01T00:00:00Z',
    architecture,
    os: 'linux',
    config: settings,
    rootfs: { type: 'layers', diff_ids: diffIds },
  });
  const manifest = buildJsonBlob(MANIFEST_TYPE, {
    schemaVersion: 2,
    mediaType: MANIFEST_TYPE,
    config: describeBlob(config),
    layers: layers.map(describeBlob),
  });
  return { architecture, manifest, config, layers };
}

/** Builds what a tag points at: the manifest of the only image, or an index of several images. */
export function buildRoot(images: readonly Image[]): Blob {
  const [first, ...others] = images;
  if (first && others.length === 0) return first.manifest;
  return buildJsonBlob(INDEX_TYPE, {
    schemaVersion: 2,
    mediaType: INDEX_TYPE,
    manifests: images.map(({ architecture, manifest }) => ({
      ...describeBlob(manifest),
      platform: { architecture, os: 'linux' },
    })),
  });
}
