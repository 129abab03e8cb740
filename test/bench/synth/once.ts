// One synth in a process of its own: `node once.js SIDE FLEET.json OUTDIR [plain]` prints a `Sample`.
import fs from 'node:fs';
import type { Fleet } from './fleet';

export type Side = 'with-howdah' | 'bare';

/** In seconds. */
export interface Sample {
  readonly load: number;
  readonly synth: number;
  /** The CPU time of the synth, on all threads. */
  readonly cpu: number;
}

const [side, file, outdir, plain] = process.argv.slice(2);
const fleet: Fleet = JSON.parse(fs.readFileSync(file!, 'utf8'));

const started = performance.now();
// eslint-disable-next-line @typescript-eslint/no-require-imports -- A CommonJS app's imports compile to this.
const { synthesize } = require(`./${side}`) as typeof import('./bare');
const loaded = performance.now();
const before = process.cpuUsage();
synthesize(fleet, outdir!, plain !== undefined);
const { user, system } = process.cpuUsage(before);
const sample: Sample = {
  load: (loaded - started) / 1000,
  synth: (performance.now() - loaded) / 1000,
  cpu: (user + system) / 1e6,
};
console.log(JSON.stringify(sample));
