import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { runCondaClient } from './conda-setup';
import { pinDebianPackages } from './debian-index';
import type { Mirrors } from './mirrors';
import { type Architecture, CONDA_CONSTRAINTS, CONDA_PACKAGES, NODE_MAJOR, type Pin, type Pins } from './pins';

const CONDA_PLATFORMS: Record<Architecture, string> = { amd64: 'linux-64', arm64: 'linux-aarch64' };

/** The version of Debian 13's C library, which the solver cannot know. */
const GLIBC = '2.41';

const recordsSchema = z.array(z.looseObject({ name: z.string() })).default([]);
const solutionSchema = z.object({ actions: z.object({ LINK: recordsSchema, FETCH: recordsSchema }) });
const recordSchema = z.object({
  name: z.string(),
  version: z.string(),
  subdir: z.string(),
  fn: z.string().endsWith('.conda'),
  sha256: z.string(),
  license: z.string().optional(),
});

/** Has conda's solver pick Node.js and its libraries. Returns the pins, or a string that says why that failed. */
function pinCondaPackages(
  architecture: Architecture,
  mirrors: Mirrors,
  specs = [`nodejs=${NODE_MAJOR}`, ...CONDA_CONSTRAINTS],
): Pin[] | string {
  const cache = mkdtempSync(path.join(tmpdir(), 'howdah-conda-'));
  let answer: unknown;
  try {
    // The mirror is passed in the environment, because other users can see a command's arguments. The cache is empty so
    // that conda lists every package under FETCH, which is the only place where it gives the checksums.
    answer = runCondaClient(['create', '--dry-run', '--quiet', '--prefix', path.join(cache, 'solved'), ...specs], {
      CONDA_CHANNELS: mirrors.chosenAddress('conda-forge') ?? 'conda-forge',
      CONDA_CHANNEL_PRIORITY: 'strict',
      CONDA_SUBDIR: CONDA_PLATFORMS[architecture],
      CONDA_OVERRIDE_GLIBC: GLIBC,
      CONDA_PKGS_DIRS: cache,
    });
  } finally {
    rmSync(cache, { recursive: true, force: true });
  }
  if (answer === undefined) return 'this machine has no micromamba, mamba or conda';
  const actions = solutionSchema.safeParse(answer).data?.actions;
  if (!actions) return `the mirror of conda-forge cannot be reached, or has no Node.js ${NODE_MAJOR} for it`;
  return [...actions.FETCH, ...actions.LINK]
    .filter(
      (record, index, all) =>
        CONDA_PACKAGES.includes(record.name) && all.findIndex(({ name }) => name === record.name) === index,
    )
    .map((record) => recordSchema.parse(record))
    .map(({ name, version, subdir, fn, sha256, license }): Pin => ({
      name,
      version,
      repository: 'conda-forge',
      file: `${subdir}/${fn}`,
      sha256,
      license,
    }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/**
 * Pins the current packages for some architectures, and keeps the pins of the others. conda-forge removes no
 * package, so its pins stay as they are, with a warning, when they cannot be renewed.
 */
export async function renewPins(
  old: Pins,
  architectures: readonly Architecture[],
  mirrors: Mirrors,
  warn: (message: string) => void,
): Promise<Pins> {
  const pins = { ...old };
  for (const architecture of architectures) {
    const debian = await pinDebianPackages(architecture, mirrors);
    const conda = pinCondaPackages(architecture, mirrors);
    if (typeof conda === 'string') warn(`Node.js for ${architecture} was not renewed, because ${conda}.`);
    const kept = old[architecture].filter(({ repository }) => repository === 'conda-forge');
    pins[architecture] = [...debian, ...(typeof conda === 'string' ? kept : conda)];
  }
  return pins;
}
