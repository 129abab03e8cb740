import fs from 'node:fs';
import path from 'node:path';

/**
 * How a new repository's package.json gets Howdah. The bare name is never used, since anybody may own that name in the
 * public registry.
 */
interface PackageSource {
  readonly dependency: string;
  /** A file that is copied into the repository, since CI has no other way to reach it. */
  readonly vendored?: { readonly from: string; readonly to: string };
}

const CHOICES =
  'Give --package the file that `npm pack` wrote, its URL, a Git URL such as git+https://git.example.com/howdah.git#v1.0, or your own copy in a registry, such as npm:@example/howdah@1.0.0.';

const REMOTE =
  /^(git(\+(https?|ssh|file))?:\/\/\S+|(github|gitlab|bitbucket):\S+\/\S+|https?:\/\/\S+|npm:@[\w.-]+\/\S+)$/;

/**
 * Parses a package's URL or the path of a packed file.
 * @param base The folder that a relative path starts from.
 */
export function parsePackageSource(spec: string, base: string): PackageSource {
  if (/^(git\+)?https?:\/\/[^/]*@|:\/\/[^/@]*:[^/@]*@/.test(spec)) {
    throw new Error("The package's URL holds credentials, which would be committed. Give --package one without them.");
  }
  if (REMOTE.test(spec)) return { dependency: spec };
  if (!/\.(tgz|tar\.gz)$/.test(spec)) {
    throw new Error(`"${spec}" does not say where the package comes from. ${CHOICES}`);
  }
  const from = path.resolve(base, spec.replace(/^file:/, ''));
  if (!fs.statSync(from, { throwIfNoEntry: false })?.isFile()) throw new Error(`${from} is not a file. ${CHOICES}`);
  const to = `vendor/${path.basename(from).replace(/[^\w.-]/g, '-')}`;
  return { dependency: `file:${to}`, vendored: { from, to } };
}

interface Lockfile {
  readonly packages?: Record<string, { readonly resolved?: string } | undefined>;
}

/** Finds where npm or npx got the package that holds this program. For a Git URL, the result names the exact commit. */
export function findPackageSource(program: string): PackageSource {
  const [, project, location] = /^(.*)\/(node_modules\/(?:@[^/]+\/)?[^/]+)\//.exec(program.replaceAll('\\', '/')) ?? [];
  if (project !== undefined && location !== undefined) {
    const file = path.join(project, 'node_modules/.package-lock.json');
    const { packages }: Lockfile = fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, 'utf8')) as Lockfile) : {};
    const resolved = packages?.[location]?.resolved;
    if (resolved) return parsePackageSource(resolved, project);
  }
  throw new Error(`npm has no record of where this copy of Howdah came from. ${CHOICES}`);
}
