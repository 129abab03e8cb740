import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { platformSettingsSchema } from '../../../lib/api/v1/platform/settings';
import { version } from '../../../package.json';
import type { GlobalOptions } from '../../command-line/options';
import { writeFileAtomically } from '../../images/files';
import { buildHowdahImages } from '../../images/howdah-image';
import { checkLayoutFolder, writeArchive, writeLayout } from '../../images/layout';
import { Mirrors } from '../../images/mirrors';
import { buildRoot } from '../../images/oci';
import { RENEW_COMMAND } from '../../images/packages';
import { type Architecture, ARCHITECTURES, getShippedPins, listUnpinned, type Pins, readPins } from '../../images/pins';
import { Registry } from '../../images/registry';
import { renewPins } from '../../images/renew';
import { type CommandOutput, printOutput, reportProgress } from '../../terminal/io';

interface ImagesOptions {
  readonly registry?: string;
  readonly output?: string;
  readonly archive?: string;
  readonly tag?: string;
  readonly arch?: readonly Architecture[];
  readonly mirror?: readonly string[];
  readonly pins?: string;
  readonly renewPins?: boolean;
  readonly plainHttp?: boolean;
}

/** The file that renewed pins are written to, and that later runs read. */
const LOCAL_PINS = 'howdah-pins.json';

export function registerImages(program: Command): void {
  // For every other command, `--output` is the global format, wherever it appears. After `images` it names a folder.
  const parseOptions = program.parseOptions.bind(program);
  program.parseOptions = (args) => {
    program.enablePositionalOptions(findCommandName(args) === 'images');
    return parseOptions(args);
  };

  program
    .command('images')
    .description("Assemble Howdah's image from pinned packages, and push it. Needs no container engine")
    .option('--registry <registry>', "push to the Platform's registry, such as registry.example.com/howdah")
    .option('--output <folder>', 'write an OCI layout, and push nothing')
    .option('--archive <file>', 'write a tar file for docker load or ctr images import, and push nothing')
    .option('--tag <tag>', "the image's tag (default: Howdah's version, which Platform expects)")
    .option('--arch <architectures>', 'amd64, arm64, or amd64,arm64 (default: each that is pinned)', parseArchitectures)
    .option('--mirror <[name=]url...>', "where debian, debian-security or conda-forge is (default: apt's and conda's)")
    .option('--pins <file>', `the pinned packages (default: ${LOCAL_PINS} if it is here, else Howdah's own)`)
    .addOption(
      new Option('--renew-pins', 'pin the current packages, and build nothing').conflicts([
        'registry',
        'output',
        'archive',
        'tag',
      ]),
    )
    .option('--plain-http', 'the registry has no TLS')
    .addOption(new Option('-o <format>', 'how to print the result').choices(['text', 'json']))
    .configureHelp({ showGlobalOptions: false })
    .action(async (options: ImagesOptions & { o?: string }) => {
      // In the package, the bundles are in the same folder as this program.
      const output = await images(options, __dirname);
      printOutput(output, options.o ?? program.opts<GlobalOptions>().output);
    });
}

async function renewPinsFile(options: ImagesOptions): Promise<CommandOutput> {
  const file = options.pins ?? LOCAL_PINS;
  const old = existsSync(file) ? readPins(file) : getShippedPins();
  const architectures = options.arch ?? ARCHITECTURES;
  const pins = await renewPins(old, architectures, new Mirrors(options.mirror), reportProgress);
  writeFileAtomically(file, `${JSON.stringify(pins, null, 2)}\n`);

  const changes = architectures.flatMap((architecture) =>
    pins[architecture].flatMap(({ name, version: to, sha256 }) => {
      const before = old[architecture].find((pin) => pin.name === name);
      return before?.sha256 === sha256 ? [] : [{ architecture, name, from: before?.version, to }];
    }),
  );
  const use = options.pins
    ? `Pass --pins ${file} to use it.`
    : '`howdah images` uses it when you run it in this folder.';
  const lines = changes.map(({ architecture, name, from = 'none', to }) => `${architecture} ${name}: ${from} -> ${to}`);
  const text = [...(lines.length > 0 ? lines : ['No pin has changed.']), `Wrote ${file}. Commit it. ${use}`].join('\n');
  return { text, data: { file, changes } };
}

function checkDestination({ registry, output, archive, tag }: ImagesOptions): void {
  if (registry === undefined && !output && !archive) {
    throw new Error('Say where the image goes: --registry to push it, or --output to write an OCI layout.');
  }
  if (registry !== undefined && !platformSettingsSchema.shape.registry.safeParse(registry).success) {
    throw new Error(
      '--registry must have no scheme, login, tag or final slash. Write it like registry.example.com/howdah.',
    );
  }
  if (tag !== undefined && !/^\w[\w.-]{0,127}$/.test(tag)) {
    throw new Error(`--tag "${tag}" must be letters, digits, dots, dashes and underscores, such as ${version}-2.`);
  }
  if (output) checkLayoutFolder(output);
}

/**
 * Lists the architectures whose packages are all pinned. If there is none, the first architecture is returned, so that
 * its build reports what is missing.
 */
function listPinnedArchitectures(pins: Pins): Architecture[] {
  const complete = ARCHITECTURES.filter((architecture) => listUnpinned(pins[architecture]).length === 0);
  return complete.length > 0 ? complete : [ARCHITECTURES[0]];
}

/** Assembles Howdah's image from the programs in the folder `bundles`, and pushes or writes it. */
async function images(options: ImagesOptions, bundles: string): Promise<CommandOutput> {
  if (options.renewPins) return renewPinsFile(options);
  checkDestination(options);
  const { output, archive, tag = version } = options;
  const mirrors = new Mirrors(options.mirror);
  const pinsFile = options.pins ?? (existsSync(LOCAL_PINS) ? LOCAL_PINS : undefined);
  const pins = pinsFile === undefined ? getShippedPins() : readPins(pinsFile);
  if (pinsFile) reportProgress(`Using the pins in ${pinsFile}`);
  const repository = options.registry && `${options.registry}/controller`;
  const registry =
    repository && !output && !archive ? await Registry.connect(repository, options.plainHttp) : undefined;

  const renewCommand = options.pins ? `${RENEW_COMMAND} --pins ${options.pins}` : RENEW_COMMAND;
  const wanted = options.arch ?? listPinnedArchitectures(pins);
  const built = await buildHowdahImages(wanted, { bundles, pins, mirrors, renewCommand, progress: reportProgress });
  if (output) writeLayout(output, built, { repository, tag });
  if (archive) await writeArchive(archive, built, { repository, tag });
  await registry?.push(built, tag, reportProgress);

  const { digest } = buildRoot(built);
  const architectures = built.map(({ architecture }) => architecture);
  const image = repository && `${repository}:${tag}`;
  const written = [output, archive].filter(Boolean).join(' and ');
  const done = registry ? `Pushed ${image}` : `Wrote ${image ?? `the image ${tag}`} to ${written}`;
  const text = `${done}, for ${architectures.join(' and ')}.\nDigest: ${digest}`;
  return { text, data: { image, tag, digest, architectures, pushed: registry !== undefined, output, archive } };
}

function parseArchitectures(list: string, earlier: readonly Architecture[] = []): Architecture[] {
  const chosen = list.split(',').map((name) => {
    const architecture = ARCHITECTURES.find((known) => name === known || name === `linux/${known}`);
    if (!architecture)
      throw new InvalidArgumentError(`Write ${ARCHITECTURES.join(', ')}, or both with a comma between.`);
    return architecture;
  });
  return [...new Set([...earlier, ...chosen])];
}

/** Returns the first argument that is neither a global option nor an option's value. */
function findCommandName([first, ...rest]: readonly string[]): string | undefined {
  if (!first?.startsWith('-')) return first;
  const holdsValue = /^(--.*=|-[^-].)/.test(first);
  return findCommandName(holdsValue ? rest : rest.slice(1));
}
