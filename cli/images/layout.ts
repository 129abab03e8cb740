import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { writeFileAtomically } from './files';
import { type Blob, buildRoot, describeBlob, type Image, INDEX_TYPE, packTar } from './oci';
import { file } from './tree';

interface ImageName {
  /** The name that containerd and Docker import the image under, such as `registry.example.com/howdah/controller`. */
  readonly repository?: string;
  readonly tag: string;
}

const TAG = 'org.opencontainers.image.ref.name';
const FULL_NAME = 'io.containerd.image.name';

const indexSchema = z.object({
  manifests: z.array(z.looseObject({ annotations: z.record(z.string(), z.string()).optional() })),
});
type IndexEntry = z.infer<typeof indexSchema>['manifests'][number];

function getBlobPath({ digest }: Blob): string {
  return `blobs/${digest.replace(':', '/')}`;
}

/**
 * Lists the files of an OCI layout. The index comes last, so that a layout written in this order never names a missing
 * file.
 */
function listFiles(
  images: readonly Image[],
  { repository, tag }: ImageName,
  earlier: readonly IndexEntry[],
): Map<string, Uint8Array | string> {
  const root = buildRoot(images);
  const blobs = [...images.flatMap(({ layers, config, manifest }) => [...layers, config, manifest]), root];
  const fullName = repository && `${repository}:${tag}`;
  const manifests = [
    ...earlier.filter(({ annotations }) => annotations?.[TAG] !== tag),
    { ...describeBlob(root), annotations: { [TAG]: tag, [FULL_NAME]: fullName } },
  ];
  return new Map<string, Uint8Array | string>([
    ['oci-layout', JSON.stringify({ imageLayoutVersion: '1.0.0' })],
    ...blobs.map((blob) => [getBlobPath(blob), blob.content] as const),
    ['index.json', JSON.stringify({ schemaVersion: 2, mediaType: INDEX_TYPE, manifests })],
  ]);
}

/** Refuses a path that holds anything but an OCI layout. */
export function checkLayoutFolder(folder: string): void {
  if (!existsSync(folder) || existsSync(path.join(folder, 'oci-layout'))) return;
  if (statSync(folder).isDirectory() && readdirSync(folder).length === 0) return;
  throw new Error(`${folder} exists, and is not an OCI layout. Give --output a new or empty folder.`);
}

/** Writes an OCI layout, or adds to an existing layout. Only an image with the same tag is replaced. */
export function writeLayout(folder: string, images: readonly Image[], name: ImageName): void {
  checkLayoutFolder(folder);
  const index = path.join(folder, 'index.json');
  const earlier = existsSync(index) ? indexSchema.parse(JSON.parse(readFileSync(index, 'utf8'))).manifests : [];
  for (const [at, content] of listFiles(images, name, earlier)) writeFileAtomically(path.join(folder, at), content);
}

/**
 * Writes the layout as one tar file, for `ctr images import`, `docker load`, `podman load` or
 * `kind load image-archive`.
 */
export async function writeArchive(target: string, images: readonly Image[], name: ImageName): Promise<void> {
  const files = listFiles(images, name, []);
  // Docker's classic image store reads only this file, and keeps one architecture under a tag.
  const forDocker = images.slice(0, 1).map(({ config, layers }) => ({
    Config: getBlobPath(config),
    RepoTags: name.repository ? [`${name.repository}:${name.tag}`] : [],
    Layers: layers.map(getBlobPath),
  }));
  files.set('manifest.json', JSON.stringify(forDocker));
  writeFileAtomically(target, await packTar(new Map([...files].map(([at, content]) => [at, file(content)]))));
}
