import { InvalidArgumentError, program } from 'commander';
import { describeFailure, loadSimulation } from './load';
import type { Counts } from './world';

const MAX_FAILURES_SHOWN = 40;

function parsePositiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999999999.');
  return Number(text);
}

async function main(): Promise<void> {
  const options = program
    .name('npm run simulate --')
    .description('Runs the failover protocol through seeded faults, and checks its invariants.')
    .option('--seeds <count>', 'how many seeds to run', parsePositiveInteger, 100_000)
    .option('--from <seed>', 'the first of them', parsePositiveInteger, 1)
    .option('--step <count>', 'run only every so many of them', parsePositiveInteger, 1)
    .option('--seed <seed>', 'run only this one', parsePositiveInteger)
    .option('--trace', 'with --seed: print what happens')
    .parse()
    .opts<{ seeds: number; from: number; step: number; seed?: number; trace?: boolean }>();
  if (options.trace && options.seed === undefined) program.error('error: --trace needs --seed <seed>.');
  const first = options.seed ?? options.from;
  const total = options.seed === undefined ? options.seeds : 1;

  const simulate = await loadSimulation();
  const counts: Counts = {};
  let failures = 0;
  for (let done = 1; done <= total; done++) {
    const failure = simulate(first + (done - 1) * options.step, counts, options.trace ? console.log : undefined);
    if (failure && ++failures <= MAX_FAILURES_SHOWN) console.log(describeFailure(failure));
    if (done % 10_000 === 0 && done < total) console.log(`${done} of ${total} seeds, ${failures} failed`);
  }
  for (const what of Object.keys(counts).sort()) console.log(`${String(counts[what]).padStart(12)}  ${what}`);
  const seconds = Math.round(process.cpuUsage().user / 1e6);
  console.log(`Seeds ${first} to ${first + (total - 1) * options.step}: ${failures} failed, in ${seconds} s of CPU.`);
  process.exitCode = failures > 0 ? 1 : 0;
}

void main();
