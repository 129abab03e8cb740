import { isDeepStrictEqual } from 'node:util';
import { namesOurKinds, separateKustomize } from '../manifests/kustomize';
import type { SideFile, Sides } from './sides';

const RENDER = 'Render each side with "kubectl kustomize FOLDER > FILE.yaml", and compare the two files.';

/** @throws if Kustomize may change a database or a tenant, since a plan that missed it could call a loss safe. */
export function withoutKustomize(sides: Sides): Sides {
  const getPath = ({ below }: SideFile): string => below;
  const [before, after] = [separateKustomize(sides.before, getPath), separateKustomize(sides.after, getPath)];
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
