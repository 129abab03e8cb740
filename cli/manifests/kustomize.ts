import path from 'node:path';
import { z } from 'zod';
import { KINDS } from '../../lib/api/v1/kinds';
import type { SourceFile } from './files';
import { decodeText, refuseControlCharacters } from './yaml/encoding';
import { UnreadableFileError } from './yaml/limits';
import { parseDocuments } from './yaml/syntax';
import { ValueReader } from './yaml/values';

/** A kustomization that does more than list files, so that what is applied differs from what is written. */
export interface Overlay {
  /** The file's name as messages give it. */
  readonly file: string;
  readonly folder: string;
  readonly patchesOurKinds: boolean;
}

/** A kustomization, or a file that a kustomization names as a patch. */
interface Instruction {
  /** The file's name as messages give it. */
  readonly file: string;
  /** What is compared between two sides: a kustomization's value, or a patch's text with normalized line endings. */
  readonly content: unknown;
}

interface Separated<F> {
  /** All files but the kustomizations and their patches, which are not complete objects. */
  readonly manifests: F[];
  readonly overlays: Overlay[];
  /** The kustomizations and their patches, by path. */
  readonly instructions: ReadonlyMap<string, Instruction>;
}

const FILE_NAME = /^kustomization\.ya?ml$/;
const PLAIN_KEYS = ['apiVersion', 'kind', 'metadata', 'resources', 'bases'];
const OUR_KINDS = new RegExp(`\\b(${KINDS.map(({ kind }) => kind).join('|')})\\b`);

/** A list of patches. Each is a path, an object with a path, or an inline patch. */
const patchList = z.array(z.union([z.string(), z.looseObject({ path: z.string().optional() })])).nullish();

const kustomizationSchema = z.looseObject({
  // Flux has a kind of the same name, which is an ordinary object.
  apiVersion: z.string().startsWith('kustomize.config.k8s.io/').optional(),
  patches: patchList,
  patchesStrategicMerge: patchList,
  patchesJson6902: patchList,
});

/**
 * Separates Kustomize's own files from the manifests.
 * @param getPath Gives each file a path that other files can be relative to.
 */
export function separateKustomize<F extends SourceFile>(
  files: readonly F[],
  getPath: (file: F) => string,
): Separated<F> {
  const byPath = new Map(files.map((file) => [path.normalize(getPath(file)), file]));
  const contents = new Map<F, unknown>();
  const overlays: Overlay[] = [];
  for (const [where, file] of byPath) {
    const kustomization = FILE_NAME.test(path.basename(where)) ? parseKustomization(file) : undefined;
    if (!kustomization) continue;
    const folder = path.dirname(where);
    const entries = [kustomization.patches, kustomization.patchesStrategicMerge, kustomization.patchesJson6902].flat();
    const patches = entries.flatMap((entry) => {
      const name = typeof entry === 'string' ? entry : entry?.path;
      return (name && byPath.get(path.join(folder, name))) || [];
    });
    contents.set(file, kustomization);
    for (const patch of patches) contents.set(patch, readAsciiText(patch));
    if (Object.keys(kustomization).every((key) => PLAIN_KEYS.includes(key))) continue;
    const patchesOurKinds = OUR_KINDS.test(JSON.stringify(entries)) || patches.some(namesOurKinds);
    overlays.push({ file: file.name, folder, patchesOurKinds });
  }
  const instructions = new Map(
    [...contents].map(([file, content]) => [path.normalize(getPath(file)), { file: file.name, content }]),
  );
  return { manifests: files.filter((file) => !contents.has(file)), overlays, instructions };
}

/**
 * Whether a file mentions one of Howdah's kinds. The text is searched, so that this also works for a file that is not a
 * complete object.
 */
export function namesOurKinds(file: SourceFile): boolean {
  return OUR_KINDS.test(readAsciiText(file));
}

/** Reads a file's ASCII text in either encoding. Without its zero bytes, ASCII in UTF-16 is the same as in UTF-8. */
function readAsciiText({ bytes }: SourceFile): string {
  return bytes.toString('latin1').replaceAll('\0', '').replaceAll('\r\n', '\n');
}

/**
 * Returns `undefined` if the file is not a valid kustomization. The file is then read like any other, which reports its
 * errors.
 */
function parseKustomization({ bytes }: SourceFile): z.output<typeof kustomizationSchema> | undefined {
  try {
    const text = decodeText(bytes);
    refuseControlCharacters(text);
    const [document] = parseDocuments(text);
    if (!document || document.errors.length > 0) return undefined;
    return kustomizationSchema.safeParse(new ValueReader(() => 0).read(document.contents).root.value).data;
  } catch (error) {
    if (error instanceof UnreadableFileError) return undefined;
    throw error;
  }
}
