// The part of `npm run bench` that runs inside the sandbox's network.
import { cpus } from 'node:os';
import { expect } from 'expect';
import { type Benchmark, progress } from './benchmark';

// The helpers that benchmarks share with the tests use jest's global.
Object.assign(globalThis, { expect });

async function main([name, ...args]: string[]): Promise<number> {
  const benchmark: Benchmark = await import(`./${name}`);
  const { figures, text, sound } = await benchmark.run(args.filter((arg) => arg !== '--json'));
  const machine = `${cpus().length} cores, ${cpus()[0]?.model}`;
  console.log(
    args.includes('--json')
      ? JSON.stringify({ machine, sound, ...figures }, undefined, 2)
      : `${text}\n\nOn ${machine}.`,
  );
  return sound ? 0 : 1;
}

main(process.argv.slice(2)).then(
  (status) => process.exit(status),
  (error: unknown) => {
    progress(String((error as Error).stack ?? error));
    process.exit(1);
  },
);
