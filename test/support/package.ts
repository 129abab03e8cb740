import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { devDependencies } from '../../package.json';
import { cloneRoot } from '../../sandbox/clone';
import { type Command, run } from '../../sandbox/process/run';
import { gitUrl } from './git';
import { sandboxUnderTest } from './sandbox';

/**
 * Builds the environment of a user's shell, without the variables of the running npm script or this checkout's
 * programs.
 */
function buildUserEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.keys(process.env).filter((name) =>
    /^(GIT_|NODE_(ENV|PATH)$|npm_(package|lifecycle|command|config_(local_prefix|loglevel)))/.test(name),
  );
  const folders = process.env.PATH!.split(path.delimiter).filter((folder) => !folder.includes('node_modules'));
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: folders.join(path.delimiter),
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: 'true',
    // An isolated sandbox reaches no registry. `npm ci` has left every package of the lock file in npm's cache.
    npm_config_prefer_offline: 'true',
    npm_config_fetch_retries: '0',
    npm_config_audit: 'false',
    npm_config_fund: 'false',
    npm_config_update_notifier: 'false',
  };
}

/** A folder outside this checkout, in which a user works. */
export class Project {
  constructor(readonly folder: string) {
    fs.mkdirSync(folder, { recursive: true });
  }

  run(command: Command, env: NodeJS.ProcessEnv = {}): Promise<string> {
    return run(command, { cwd: this.folder, env: { ...buildUserEnvironment(), ...env } });
  }

  async git(...args: string[]): Promise<string> {
    return (await this.run(['git', '-c', 'user.name=A team', '-c', 'user.email=team@localhost', ...args])).trim();
  }

  /** Commits everything, in a new repository if there is none, and returns the revision. */
  async commit(message: string): Promise<string> {
    if (!fs.existsSync(this.path('.git'))) await this.git('init', '--initial-branch=main');
    await this.git('add', '--all');
    await this.git('commit', `--message=${message}`);
    return this.git('rev-parse', 'HEAD');
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  read(name: string): string {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  write(files: Record<string, string>): void {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), content);
    }
  }

  /**
   * Runs `npm install` with the versions in this checkout's lock file. npm drops the entries that the project does not
   * need.
   */
  async install(): Promise<void> {
    fs.copyFileSync(path.join(cloneRoot, 'package-lock.json'), this.path('package-lock.json'));
    // To place a peer, npm asks the registry for a document that `npm ci` does not cache. The project names its peers
    // itself, and `npm ls` fails if they do not fit.
    await this.run(['npm', 'install', '--legacy-peer-deps']);
    await this.run(['npm', 'ls', 'cdk8s', 'constructs']);
  }
}

/** Runs `npm pack`, and returns the path of the tarball that it writes into the folder. */
export async function packHowdah(folder: string): Promise<string> {
  const output = await new Project(cloneRoot).run(['npm', 'pack', '--pack-destination', folder]);
  return path.join(folder, output.trim().split('\n').at(-1)!);
}

/** Commits the checkout as it is now to a new repository in the folder, and returns its URL for npm. */
export async function publishToGit(folder: string): Promise<string> {
  const listed = await new Project(cloneRoot).git('ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const name of listed.split('\0').filter((each) => each && fs.existsSync(path.join(cloneRoot, each)))) {
    fs.cpSync(path.join(cloneRoot, name), path.join(folder, name));
  }
  await new Project(folder).commit('Publish Howdah');
  return `git+file://${folder}`;
}

/** Creates a project that has installed the package from `source`, its peers, and nothing else. */
export async function installHowdah(folder: string, source: string): Promise<Project> {
  const project = new Project(folder);
  const { cdk8s, constructs } = devDependencies;
  project.write({ 'package.json': JSON.stringify({ dependencies: { howdah: source, cdk8s, constructs } }) });
  await project.install();
  return project;
}

/** A team's own repository, in the folder that the sandbox's Git server serves. */
export class TeamRepository extends Project {
  readonly url: string;

  constructor(name: string) {
    super(path.join(path.dirname(sandboxUnderTest().layout.repository), name));
    this.url = gitUrl().replace(/[^/]+$/, name);
  }

  remove(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Runs a step of the workflow that `howdah init` wrote as GitHub's runner does, and returns the job's summary. */
export async function runWorkflowStep(project: Project, name: RegExp, env: NodeJS.ProcessEnv = {}): Promise<string> {
  const { steps } = parse(project.read('.github/workflows/howdah.yml')).jobs.check;
  const { run } = steps.find((step: { name?: string }) => name.test(step.name ?? ''));
  const summary = 'node_modules/.runner/summary.md';
  project.write({ [summary]: '' });
  const files = { GITHUB_STEP_SUMMARY: project.path(summary), RUNNER_TEMP: path.dirname(project.path(summary)) };
  await project.run(['bash', '-e', '-c', run], { ...files, ...env });
  return project.read(summary);
}
