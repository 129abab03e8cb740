import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { type Acknowledgement, checkHistory, longestGap } from '../chaos/history';
import { CREATE_LEDGER, readLogin, readStoredIds, Writers } from '../chaos/writers';
import type { Database } from '../support/database';
import { howdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { queryEachInstance } from '../support/rollouts';
import { markdownTable, median, progress, type Report } from './benchmark';
import { withDatabase } from './databases';

const FROM = '14.5';
const TO = '14';
const TARGET_SECONDS = 2;

interface Sample {
  readonly versions: string;
  readonly seconds: number;
  readonly longestGap: number;
  readonly secondGap: number;
  /** The baseline: `howdah switchover` alone, on the same cluster afterwards. */
  readonly switchoverGap: number;
  readonly switchovers: number;
  readonly acknowledged: number;
  readonly lost: number;
}

export async function run(args: string[]): Promise<Report> {
  const runs = Number(parseArgs({ args, options: { runs: { type: 'string', default: '5' } } }).values.runs);
  if (!Number.isInteger(runs) || runs < 1) throw new Error('--runs takes a whole number above 0.');
  // This warm-up keeps fetching the programs out of the first run.
  await withDatabase({ version: TO, instances: 1 }, (db) => db.remove());
  const samples: Sample[] = [];
  while (samples.length < runs) {
    samples.push(await withDatabase({ version: FROM }, measure));
    progress(JSON.stringify(samples.at(-1)));
  }

  const all = (figure: Exclude<keyof Sample, 'versions'>): number[] => samples.map((sample) => sample[figure]);
  const spread = (values: number[]): string => `${median(values).toFixed(2)} / ${Math.max(...values).toFixed(2)}`;
  const total = (values: number[]): string => String(values.reduce((sum, value) => sum + value));
  const text = markdownTable([
    [`${samples[0]?.versions}, ${runs} runs`, 'Median / worst', 'Target'],
    ['The longest gap between writes, s', spread(all('longestGap')), String(TARGET_SECONDS)],
    ['The next longest, s', spread(all('secondGap'))],
    ['The gap of a switchover alone, s', spread(all('switchoverGap'))],
    ['From the change to the last instance, s', spread(all('seconds'))],
    ['Switchovers, in all', total(all('switchovers')), String(runs)],
    ['Commits acknowledged, in all', total(all('acknowledged'))],
    ['Of those, lost', total(all('lost')), '0'],
  ]);
  return {
    figures: { samples },
    text,
    sound: samples.every(({ lost, switchovers }) => lost + Math.abs(switchovers - 1) === 0),
  };
}

async function measure(db: Database): Promise<Sample> {
  await db.query(CREATE_LEDGER);
  const address = await db.address('rw');
  const writers = new Writers(await readLogin(db), [{ address: () => address, patienceMs: 500, pauseMs: 10 }]);
  const { acknowledgements } = writers;
  const rest = async (): Promise<void> => {
    await untilHealthy(db);
    await sleep(2000);
    await writers.nextCommit();
  };
  await rest();

  const { term } = await db.record();
  const since = performance.now();
  await db.change({ version: TO });
  await db.settled({ timeoutMs: 600_000 });
  const seconds = (performance.now() - since) / 1000;
  await rest();
  const [longest = NaN, second = NaN] = gapsSince(acknowledgements, since);
  const switchovers = (await db.record()).term - term;
  const versions = new Set(await queryEachInstance(db, 'show server_version'));
  if (versions.size !== 1 || versions.has(FROM)) throw new Error(`The instances run ${[...versions].join(', ')}.`);

  const baselineSince = performance.now();
  await howdah('switchover', db);
  await rest();
  await writers.stop();
  const { lost } = checkHistory(acknowledgements, await readStoredIds((sql) => db.query(sql)));
  await db.remove();
  return {
    versions: `PostgreSQL ${FROM} to ${[...versions].join()}`,
    seconds,
    longestGap: longest,
    secondGap: second,
    switchoverGap: longestGap(acknowledgements, baselineSince) / 1000,
    switchovers,
    acknowledged: acknowledgements.length,
    lost: lost.length,
  };
}

/** Lists the gaps between acknowledged writes in seconds, longest first. */
function gapsSince(acknowledgements: readonly Acknowledgement[], since: number): number[] {
  const times = acknowledgements.map(({ acknowledgedAt }) => acknowledgedAt);
  return times
    .flatMap((time, index) => (time > since ? [(time - times[index - 1]!) / 1000] : []))
    .sort((a, b) => b - a);
}
