import fs from 'node:fs';
import path from 'node:path';
import type { Command } from 'commander';
import { formatFieldError } from '../../../lib/api/schema/validation';
import { getFileCommandOptions } from '../../command-line/options';
import { type CommandOutput, printOutput } from '../../terminal/io';
import { DEFAULT_ARGO_NAMESPACE, findOptionProblems, type InitOptions } from './options';
import { findPackageSource, parsePackageSource } from './package-source';
import { buildPlatformFiles, listInstallCommands } from './platform-files';
import { buildTeamFiles, type TeamRepository } from './team-files';

/** A Git host puts these files into a new repository, and the app works with any version of them. */
const KEPT_IF_PRESENT = ['README.md', '.gitignore'];

const EXAMPLE_TENANT = 'example';

interface Template {
  readonly files: Record<string, string>;
  readonly nextSteps: string;
}

export function registerInit(program: Command): void {
  program
    .command('init')
    .description(
      "Start a team's repository, for the tenant that -n or else the folder names, or a platform's. Overwrites nothing",
    )
    .argument('[folder]', 'where to write', '.')
    .option('--environments <names>', 'a folder in dist/ for each, such as staging,production', (list) =>
      list.split(','),
    )
    .option('--package <source>', "Howdah's packed file or Git URL (default: where this program came from)")
    .option(
      '--platform',
      "write a platform team's repository, with the example tenant that -n names (default: example)",
    )
    .option('--cluster-name <name>', "with --platform: the Kubernetes cluster's name, such as prod")
    .option('--registry <registry>', "with --platform: where to push Howdah's image")
    .option('--repo-url <url>', 'with --platform: where Argo CD reads this repository')
    .option('--argo-namespace <name>', 'with --platform: the namespace that Argo CD runs in (default: argocd)')
    .action((folder: string, options: InitOptions) => {
      const { namespace, output } = getFileCommandOptions(program, 'init');
      printOutput(init(folder, { ...options, namespace }), output);
    });
}

/** Writes a team's or a platform's repository into a folder. If any file is in the way, nothing is written. */
export function init(given: string, options: InitOptions): CommandOutput {
  const folder = path.resolve(given);
  const {
    platform = false,
    namespace = platform ? EXAMPLE_TENANT : path.basename(folder),
    environments = [],
  } = options;
  const problems = findOptionProblems(options, namespace);
  if (problems.length > 0) throw new Error(problems.map(formatFieldError).join('\n'));
  const { dependency, vendored } =
    options.package === undefined ? findPackageSource(__filename) : parsePackageSource(options.package, '.');

  const repository = { namespace, environments, dependency };
  const template = platform ? buildPlatformTemplate(repository, options) : buildTeamTemplate(repository);
  const files = new Map<string, string | Buffer>(Object.entries(template.files));
  if (vendored && vendored.from !== path.join(folder, vendored.to))
    files.set(vendored.to, fs.readFileSync(vendored.from));
  const kept = KEPT_IF_PRESENT.filter((name) => findConflict(path.join(folder, name)));
  for (const name of kept) files.delete(name);
  writeAllOrNone(folder, files);

  const written = [...files.keys()].sort();
  const text = [
    `Wrote ${written.join(', ')} in ${folder}.`,
    ...(kept.length > 0 ? [`Kept your ${kept.join(' and ')}. Git must ignore node_modules/, and not dist/.`] : []),
    `The package comes from ${dependency}.`,
    '',
    template.nextSteps,
  ].join('\n');
  return { text, data: { folder, platform, namespace, environments, package: dependency, written, kept } };
}

function buildTeamTemplate(repository: TeamRepository): Template {
  return {
    files: buildTeamFiles(repository),
    nextSteps: formatTeamSteps(repository),
  };
}

function buildPlatformTemplate(common: TeamRepository, options: InitOptions): Template {
  const { clusterName = '', registry = '', repoUrl = '', argoNamespace = DEFAULT_ARGO_NAMESPACE } = options;
  const repository = { ...common, clusterName, registry, repoUrl, argoNamespace };
  const steps = [
    `In that folder, once it is a Git repository that pushes to the default branch of ${repoUrl}:`,
    ...listInstallCommands(repository).map((command) => `  ${command}`),
    ...(common.environments.length > 1 ? ['Check and apply each other folder in dist/ on its own cluster.'] : []),
  ];
  return { files: buildPlatformFiles(repository), nextSteps: steps.join('\n') };
}

/**
 * Returns the path that prevents writing a file: the file itself if it exists, even as a dangling link, or a parent
 * that is not a folder.
 */
function findConflict(file: string): string | undefined {
  const exists = (name: string): boolean => fs.lstatSync(name, { throwIfNoEntry: false }) !== undefined;
  const findNonFolder = (folder: string): string | undefined => {
    const above = folder === path.dirname(folder) ? undefined : findNonFolder(path.dirname(folder));
    if (above !== undefined || !exists(folder)) return above;
    return fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? undefined : folder;
  };
  return findNonFolder(path.dirname(file)) ?? (exists(file) ? file : undefined);
}

function writeAllOrNone(folder: string, files: ReadonlyMap<string, string | Buffer>): void {
  const conflicts = new Set([...files.keys()].flatMap((name) => findConflict(path.join(folder, name)) ?? []));
  if (conflicts.size > 0) {
    throw new Error(`Nothing was written, since these exist: ${[...conflicts].join(', ')}. Name a new folder.`);
  }
  for (const [name, content] of files) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content, { flag: 'wx' });
  }
}

function formatTeamSteps({ namespace, environments }: TeamRepository): string {
  // Each entry names its path, since the default path follows the platform's environments, which may differ from the
  // team's.
  const entry = (folder: string): string =>
    `  { name: '${namespace}', repoUrl: '<the URL of your repository>', path: '${folder}' }`;
  const hasSeveral = environments.length > 1;
  const which = hasSeveral
    ? 'one of these entries in the teams of each GitOps'
    : 'this entry in the teams of their GitOps';
  return [
    'In that folder:',
    '  npm install && npm run synth && npm test',
    'Commit all of it, with dist/ and package-lock.json, and push.',
    `Then ask the platform team for the tenant ${namespace}, and for ${which}:`,
    ...(environments.length > 0 ? environments.map((name) => `dist/${name}`) : ['dist']).map(entry),
  ].join('\n');
}
