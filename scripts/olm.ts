// `npm run olm`: writes a bundle for Operator Lifecycle Manager, and what installs it on one cluster.
import fs from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { readSynthesized } from '../cli/manifests/inspect';
import { getErrorMessage } from '../kube/errors';
import { MAJOR_VERSIONS } from '../lib/api/v1/versions';
import { buildOlmFiles } from './olm/files';
import type { Release } from './olm/installation';

const OUTPUT = path.join(__dirname, '../build/olm');

async function write(folder: string, release: Release): Promise<void> {
  const files = buildOlmFiles(await readSynthesized(folder), release);
  fs.rmSync(OUTPUT, { recursive: true, force: true });
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(OUTPUT, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    console.log(path.relative('.', file));
  }
}

new Command('npm run olm --')
  .argument('[folder]', "the synthesized folder that has your Platform's props", 'dist')
  .option('--postgresql <versions...>', 'the versions whose images the bundle lists', MAJOR_VERSIONS)
  .option('--channel <name>', 'the channel to publish in', 'alpha')
  .option('--provider <name>', 'who publishes the bundle', 'Howdah')
  .action(write)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(`Error: ${getErrorMessage(error)}`);
    process.exitCode = 1;
  });
