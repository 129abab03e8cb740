import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readFiles, type SourceFile } from '../../manifests/files';
import { namesOurKinds, separateKustomize } from '../../manifests/kustomize';
import { findCommit, isInRepository, readCommitted } from './git';

export interface SideFile extends SourceFile {
  /** The file's path within the side, which is the same before and after. */
  readonly below: string;
}

export interface Sides {
  readonly before: readonly SideFile[];
  readonly after: readonly SideFile[];
  /** What was assumed, for the person who reads the plan. */
  readonly notes: readonly string[];
}

interface Side {
  readonly revision?: string;
  readonly commit?: string;
  readonly where?: string;
}

const DEFAULT_PATH = 'dist';

/**
 * Reads the two sides of the comparison: the files before and after the change. Each side is a folder, a file, a Git
 * revision, or `revision:folder`. `inRevisions` is the folder to use for a revision that names none.
 */
export async function readSides(given: readonly [string, string], inRevisions?: string): Promise<Sides> {
  const sides = given.map(parseSide);
  const bare = sides.some(({ where }) => where === undefined);
  if (inRevisions !== undefined && !bare) {
    throw new Error('--path names the folder within a Git revision, and neither side lacks one. Leave it out.');
  }
  const named = sides.find(({ where }) => where !== undefined)?.where;
  const implied = inRevisions ?? (bare && named !== undefined && isInRepository('.', named) ? named : DEFAULT_PATH);
  const [before, after] = await Promise.all(sides.map((side) => readSide(side, implied)));
  if (!before && !after) throw new Error(`Neither revision has ${implied}. Name the manifests' folder with --path.`);
  const absent = [before, after].findIndex((files) => !files);
  const notes = absent < 0 ? [] : [`${given[absent]} has no ${implied}, and so declares nothing.`];
  return { before: before ?? [], after: after ?? [], notes };
}

function parseSide(given: string): Side {
  const exists = fs.existsSync(given);
  const [revision = '', where] = exists ? [given] : given.split(/:(.*)/s);
  const commit = findCommit('.', revision);
  if (exists && commit) {
    throw new Error(
      `${given} is both a path and a Git revision. Write ./${given} for one, or ${given}~0 for the other.`,
    );
  }
  if (exists) return { where: given };
  if (commit) return { revision, commit, where };
  throw new Error(
    `${given} is no folder or file, nor a Git revision here. A shallow clone may have to fetch the revision first.`,
  );
}

/** Returns `undefined` if a revision lacks the folder, as it does before a repository's first synth. */
async function readSide({ revision, commit, where: own }: Side, implied: string): Promise<SideFile[] | undefined> {
  const where = own ?? implied;
  if (!commit) return (await readFiles(where)).map((file) => ({ ...file, below: path.relative(where, file.name) }));
  const files = readCommitted('.', commit, where);
  if (!files && own !== undefined) throw new Error(`${revision} has no ${where}.`);
  return files?.map(({ below, bytes }) => {
    return { name: `${revision}:${path.join(where, below)}`, below: path.normalize(below), bytes, found: below !== '' };
  });
}

const RENDER = 'Render each side with "kubectl kustomize FOLDER > FILE.yaml", and compare the two files.';

/**
 * Removes Kustomize's own files from the sides. Throws if Kustomize may change a database or a tenant, since a plan
 * that missed the change could call a loss safe.
 */
export function withoutKustomize(sides: Sides): Sides {
  const getPath = ({ below }: SideFile): string => below;
  const before = separateKustomize(sides.before, getPath);
  const after = separateKustomize(sides.after, getPath);
  const overlays = [...after.overlays, ...before.overlays];
  const patching = overlays.find(({ patchesOurKinds }) => patchesOurKinds);
  if (patching) throw new Error(`There is no plan, since ${patching.file} patches Howdah's resources. ${RENDER}`);
  const changed = [...after.instructions, ...before.instructions]
    .filter(
      ([where]) => !isDeepStrictEqual(before.instructions.get(where)?.content, after.instructions.get(where)?.content),
    )
    .map(([, instruction]) => instruction);
  if (changed[0] && [...sides.before, ...sides.after].some(namesOurKinds)) {
    const why = `${changed[0].file} differs between the sides, so Kustomize may remove or change Howdah's resources`;
    throw new Error(`There is no plan, since ${why}. ${RENDER}`);
  }
  const notes = [...changed, ...overlays]
    .slice(0, 1)
    .map(({ file }) => `What Kustomize changes, as by ${file}, is not planned. ${RENDER}`);
  return { before: before.manifests, after: after.manifests, notes: [...sides.notes, ...notes] };
}
