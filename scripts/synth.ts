import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { isGenerated } from '../lib/synth/output';

const root = path.join(__dirname, '..');
const dist = path.join(root, 'dist');

/** A failure that its message explains in full. */
class SynthFailure extends Error {}

function runCdk8s(outdir: string): void {
  const cli = path.join(root, 'node_modules/cdk8s-cli/bin/cdk8s');
  const { status, stderr, error } = spawnSync(process.execPath, [cli, 'synth', '--output', outdir], {
    cwd: root,
    // The setting of the same name in cdk8s.yaml does not keep the CLI offline.
    env: { ...process.env, CDK8S_CHECK_UPGRADE: 'false' },
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (error) throw error;
  if (status !== 0) throw new SynthFailure(extractError(stderr));
  process.stderr.write(stderr);
}

/** Keeps the app's validation problems or its own error, and drops what Node.js and the CLI print around them. */
function extractError(stderr: string): string {
  const problems = /SynthError: (.*?)\]?\n+Node\.js v/s.exec(stderr)?.[1];
  return problems ?? stderr.replace(/\n+Node\.js v\d.*/s, '').trim();
}

function listFiles(folder: string): string[] {
  if (!fs.existsSync(folder)) return [];
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => !fs.lstatSync(path.join(folder, name)).isDirectory()).sort();
}

function findStaleFiles(fresh: string, target: string): string[] {
  const read = (file: string): string | undefined => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined);
  const names = new Set([...listFiles(fresh), ...listFiles(target)]);
  return [...names].filter((name) => read(path.join(fresh, name)) !== read(path.join(target, name)));
}

/** The entire folder is replaced, so a mistyped argument must not name a folder that holds other files. */
function assertReplaceable(target: string): void {
  if (target === dist || !fs.existsSync(target)) return;
  if (!fs.statSync(target).isDirectory()) throw new SynthFailure(`${target} is a file. Name a new or empty folder.`);
  const foreign = fs
    .readdirSync(target, { withFileTypes: true })
    .find(
      (entry) => !entry.isFile() || !(entry.name.endsWith('.k8s.yaml') || isGenerated(path.join(target, entry.name))),
    );
  if (foreign)
    throw new SynthFailure(`${target} holds ${foreign.name}, which synth did not write. Name a new or empty folder.`);
}

function synth(target: string, check: boolean): void {
  if (!check) assertReplaceable(target);
  // The CLI empties its output folder before it runs the app, so it writes to a staging folder. That folder is a
  // sibling of the target, so it is on the same file system and can be renamed.
  fs.mkdirSync(path.dirname(target), { recursive: true });
  const staging = fs.mkdtempSync(path.join(path.dirname(target), '.dist-'));
  const fresh = path.join(staging, 'fresh');
  const shown = target === dist ? 'dist/' : target;
  try {
    runCdk8s(fresh);
    const stale = findStaleFiles(fresh, target);
    if (stale.length === 0) return console.log(`${shown} is up to date.`);
    if (check)
      throw new SynthFailure(`${shown} is stale: ${stale.join(', ')}. Run \`npm run synth\` and commit the result.`);
    if (fs.existsSync(target)) fs.renameSync(target, path.join(staging, 'previous'));
    fs.renameSync(fresh, target);
    console.log(`Updated ${shown}: ${stale.join(', ')}`);
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
}

new Command('npm run synth --')
  .description('Synthesize the app of cdk8s.yaml. The folder changes only if that succeeds.')
  .argument('[folder]', 'where to write, in place of dist/')
  .option('--check', 'write nothing, and fail if the folder is stale')
  .action((folder: string | undefined, { check = false }: { check?: boolean }) => {
    try {
      synth(folder === undefined ? dist : path.resolve(folder), check);
    } catch (error) {
      if (!(error instanceof SynthFailure)) throw error;
      console.error(error.message);
      process.exitCode = 1;
    }
  })
  .parse();
