// `npm run images`: builds Howdah's image and the images of PostgreSQL with extensions, and pushes them.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { Command, Option } from 'commander';
import { getErrorMessage } from '../kube/errors';
import { MAJOR_VERSIONS } from '../lib/api/v1/versions';
import { buildImageCommands, type ImageOptions } from './image-builds';

const options = new Command('npm run images --')
  .requiredOption('--registry <registry>', "the Platform construct's registry, such as registry.example.com/howdah")
  .option('--postgresql <versions...>', 'majors, or pinned minors such as 14.5', MAJOR_VERSIONS)
  .option('--platform <platform>', "such as linux/amd64 (default: this machine's)")
  .addOption(new Option('--engine <program>', 'what builds them').choices(['docker', 'podman']).default('docker'))
  .option('--no-push', 'only build')
  .option('--dry-run', 'print the commands, and run none')
  .parse()
  .opts<ImageOptions & { dryRun?: boolean }>();

function execute([program = '', ...args]: string[]): void {
  const { error, status } = spawnSync(program, args, { cwd: path.join(__dirname, '..'), stdio: 'inherit' });
  if (error) throw new Error(`${program} could not be run (${error.message}). Install it, or choose another --engine.`);
  if (status !== 0)
    throw new Error(`\`${[program, ...args.slice(0, 2)].join(' ')}\` failed. What came before it is done.`);
}

try {
  for (const command of buildImageCommands(options)) {
    console.log(command.join(' '));
    if (!options.dryRun) execute(command);
  }
} catch (error) {
  console.error(`Error: ${getErrorMessage(error)}`);
  process.exitCode = 1;
}
