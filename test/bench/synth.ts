// Times the synth of a whole fleet, against bare cdk8s ApiObjects that give the same YAML.
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { cloneRoot } from '../../sandbox/clone';
import { run as execute } from '../../sandbox/process/run';
import { parseManifests, readFolder } from '../support/synth';
import { markdownTable, MAX_GROWTH, median, progress, type Report } from './benchmark';
import { buildTeams, type Fleet } from './synth/fleet';
import type { Sample, Side } from './synth/once';

/** A plain App's time grows with the square of the number of its charts, whatever they hold. */
const MAX_DATABASES_IN_PLAIN_APP = 1000;
const GENERATED = ['platform', 'gitops', 'root'];

interface Comparison {
  readonly databases: number;
  readonly tenants: number;
  readonly plainApp: boolean;
  readonly howdah: Sample[];
  readonly bare: Sample[];
  readonly sameYaml: boolean;
}

export async function run(args: string[]): Promise<Report> {
  const { values } = parseArgs({
    args,
    options: { sizes: { type: 'string', default: '100,1000,10000' }, runs: { type: 'string', default: '5' } },
  });
  const sizes = values.sizes.split(',').map(Number);
  const runs = Number(values.runs);
  if (![...sizes, runs].every((count) => Number.isInteger(count) && count > 0)) {
    throw new Error('--sizes and --runs take whole numbers above zero, like --sizes 100,1000 --runs 3.');
  }
  // The folder is inside the clone, so that the compiled files find their libraries.
  const folder = path.join(cloneRoot, 'build', `bench-synth-${process.pid}`);
  try {
    progress('Compiling as for the package');
    const project = path.join(__dirname, 'synth');
    await execute([process.execPath, require.resolve('typescript/bin/tsc'), '-p', project, '--outDir', folder]);
    const comparisons: Comparison[] = [];
    for (const size of sizes) comparisons.push(await compare(folder, size, runs, false));
    for (const size of sizes.filter((each) => each <= MAX_DATABASES_IN_PLAIN_APP)) {
      comparisons.push(await compare(folder, size, runs, true));
    }
    const growth = measureGrowth(comparisons);
    const sound = comparisons.every(({ sameYaml }) => sameYaml) && (growth ?? 1) <= MAX_GROWTH;
    return { figures: { growth, comparisons }, text: describe(comparisons, runs, growth), sound };
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

async function compare(folder: string, databases: number, runs: number, plainApp: boolean): Promise<Comparison> {
  progress(`${databases} databases${plainApp ? ' in a plain App' : ''}`);
  const input = path.join(folder, 'fleet.json');
  const outdir = path.join(folder, 'out');
  const once = async (side: Side, fleet: Fleet): Promise<{ sample: Sample; files: Record<string, string> }> => {
    fs.rmSync(outdir, { recursive: true, force: true });
    fs.writeFileSync(input, JSON.stringify(fleet));
    const program = path.join(folder, 'test/bench/synth/once.js');
    const printed = await execute([process.execPath, program, side, input, outdir, ...(plainApp ? ['plain'] : [])]);
    return { sample: JSON.parse(printed), files: readFolder(outdir) };
  };

  // A first run of each side, which is not timed, gives the YAML to compare and warms the file cache.
  const teams = buildTeams(databases);
  const ours = (await once('with-howdah', { teams, generated: {} })).files;
  const documents = parseDocuments(ours);
  const fleet = { teams, generated: Object.fromEntries(GENERATED.map((name) => [name, documents[name]!])) };
  const expected = { 'with-howdah': ours, bare: (await once('bare', fleet)).files };
  let sameYaml = isDeepStrictEqual(documents, parseDocuments(expected.bare));

  const samples: Record<Side, Sample[]> = { 'with-howdah': [], bare: [] };
  for (let turn = 0; turn < runs; turn++) {
    for (const side of ['with-howdah', 'bare'] as const) {
      const { sample, files } = await once(side, fleet);
      samples[side].push(sample);
      sameYaml &&= isDeepStrictEqual(files, expected[side]);
    }
  }
  return { databases, tenants: teams.length, plainApp, howdah: samples['with-howdah'], bare: samples.bare, sameYaml };
}

/** The steepest rise of PlatformApp's CPU time per database between two sizes. One size alone shows none. */
function measureGrowth(comparisons: readonly Comparison[]): number | undefined {
  const costs = comparisons
    .filter(({ plainApp }) => !plainApp)
    .toSorted((a, b) => a.databases - b.databases)
    .map(({ howdah, databases }) => median(howdah.map(({ cpu }) => cpu)) / databases);
  return costs.length < 2 ? undefined : Math.max(...costs.slice(1).map((cost, index) => cost / costs[index]!));
}

/** Parses each file as Kubernetes would. The keys are the file names without their extensions. */
function parseDocuments(files: Record<string, string>): Fleet['generated'] {
  return Object.fromEntries(
    Object.entries(files).map(([name, yaml]) => [name.split('.')[0], parseManifests(yaml, '1.1')]),
  );
}

function describe(comparisons: readonly Comparison[], runs: number, growth: number | undefined): string {
  const head = ['Databases', 'Tenants', 'Howdah', 'Bare', 'Ratio', 'Loading', 'Ratio with loading', 'Per database'];
  const table = (plainApp: boolean): string =>
    markdownTable([[...head, 'Same YAML'], ...comparisons.filter((each) => each.plainApp === plainApp).map(formatRow)]);
  return [
    `Medians of ${runs} runs. Loading is that of the modules: Howdah / bare.`,
    'PlatformApp, beside objects that are written straight to their files:',
    table(false),
    ...(growth === undefined
      ? []
      : [
          `From one size to the next, CPU time per database changes by a factor of at most ${growth.toFixed(2)}. Up to ${MAX_GROWTH} counts as linear.`,
        ]),
    ...(comparisons.some(({ plainApp }) => plainApp) ? ["Both sides through a plain App's synth():", table(true)] : []),
  ].join('\n\n');
}

function formatRow({ databases, tenants, howdah, bare, sameYaml }: Comparison): string[] {
  const medians = (pick: (sample: Sample) => number) =>
    [howdah, bare].map((samples) => median(samples.map(pick))) as [number, number];
  const ratio = ([ours, theirs]: [number, number]): string => (ours / theirs).toFixed(2);
  const synth = medians((sample) => sample.synth);
  const loading = medians((sample) => sample.load).map((seconds) => seconds.toFixed(2));
  return [
    databases.toLocaleString('en-US'),
    tenants.toLocaleString('en-US'),
    ...synth.map((seconds) => `${seconds.toFixed(2)} s`),
    ratio(synth),
    `${loading.join(' / ')} s`,
    ratio(medians((sample) => sample.load + sample.synth)),
    `${((synth[0] / databases) * 1000).toFixed(2)} ms`,
    sameYaml ? 'yes' : 'NO',
  ];
}
