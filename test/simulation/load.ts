import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { runInThisContext } from 'node:vm';
import { build, type Plugin } from 'esbuild';
import type { Failure, simulate } from './simulate';
import type { Counts } from './world';

export type Simulate = typeof simulate;

/** A replacement of text in a file of agent/failover/protocol/. It changes only the bundle, not the file. */
export interface Mutation {
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

const PROTOCOL = path.join(__dirname, '../../agent/failover/protocol');

/**
 * Bundles the simulation with the protocol's source. The bundle runs several times as fast as code loaded by jest or
 * tsx.
 */
export async function loadSimulation(mutations: readonly Mutation[] = []): Promise<Simulate> {
  const mutated = new Map<string, string>();
  for (const { file, from, to } of mutations) {
    const location = path.join(PROTOCOL, file);
    const parts = (mutated.get(location) ?? (await readFile(location, 'utf8'))).split(from);
    if (parts.length !== 2) throw new Error(`${file} must hold "${from}" once, but does ${parts.length - 1} times.`);
    mutated.set(location, parts.join(to));
  }
  const mutate: Plugin = {
    name: 'mutate',
    setup: (bundler) =>
      bundler.onLoad({ filter: /protocol/ }, ({ path: location }) =>
        mutated.has(location) ? { contents: mutated.get(location), loader: 'ts' } : undefined,
      ),
  };
  const { outputFiles } = await build({
    entryPoints: [path.join(__dirname, 'simulate.ts')],
    bundle: true,
    write: false,
    format: 'iife',
    globalName: 'bundle',
    target: 'es2023',
    plugins: [mutate],
  });
  return runInThisContext(`(() => {${outputFiles[0].text}; return bundle.simulate;})()`, 'simulation-bundle.js');
}

export function runSeeds(run: Simulate, first: number, last: number): { counts: Counts; failures: string[] } {
  const counts: Counts = {};
  const failures: string[] = [];
  for (let seed = first; seed <= last; seed++) {
    const failure = run(seed, counts);
    if (failure) failures.push(describeFailure(failure));
  }
  return { counts, failures };
}

export function describeFailure({ seed, rule, message }: Failure): string {
  return `Seed ${seed} breaks ${rule}: ${message}\n  Replay it with: npm run simulate -- --seed ${seed} --trace`;
}
