import fs from 'node:fs';
import path from 'node:path';
import { cloneRoot, script } from '../../sandbox/clone';
import { run } from '../../sandbox/process/run';
import { parseManifests } from './synth';

export const STRIMZI_PAGE = 'docs/other-operators.md';
export const STRIMZI_CRDS = path.join(cloneRoot, 'test/docs/strimzi-crds.yaml');

const page = (): string => fs.readFileSync(path.join(cloneRoot, STRIMZI_PAGE), 'utf8');

/** Runs the page's `cdk8s import`, which writes `imports/` into the folder. */
export async function importStrimzi(folder: string): Promise<void> {
  fs.mkdirSync(folder, { recursive: true });
  fs.copyFileSync(STRIMZI_CRDS, path.join(folder, 'strimzi.yaml'));
  const args = /^npx cdk8s (.*)$/m.exec(page())![1]!.split(' ');
  await run([process.execPath, path.join(cloneRoot, 'node_modules/.bin/cdk8s'), ...args], { cwd: folder });
}

/** Runs the page's app in a folder of the checkout that has the imports, and returns what it wrote. */
export async function synthStrimzi(folder: string, edit = (code: string): string => code): Promise<any[]> {
  const main = path.join(folder, 'main.ts');
  const outdir = path.join(folder, 'dist');
  fs.writeFileSync(main, edit(/^\/\/ main\.ts\n[^]*?(?=^```)/m.exec(page())![0]));
  await run(script(path.relative(cloneRoot, main)), { cwd: cloneRoot, env: { CDK8S_OUTDIR: outdir } });
  return fs.readdirSync(outdir).flatMap((file) => parseManifests(fs.readFileSync(path.join(outdir, file), 'utf8')));
}

/** Creates a temporary folder under `build/`, where code can import the checkout's dependencies. */
export function folderInCheckout(prefix: string): string {
  fs.mkdirSync(path.join(cloneRoot, 'build'), { recursive: true });
  return fs.mkdtempSync(path.join(cloneRoot, 'build', `${prefix}-`));
}
