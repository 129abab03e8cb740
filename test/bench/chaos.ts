import { parseArgs } from 'node:util';
import { type ChaosResult, loseCommits, runChaos } from '../chaos/chaos';
import { FAULTS } from '../chaos/faults';
import { Operations } from '../chaos/operations';
import { checkPgbenchSums, initializePgbench, startPgbench } from '../chaos/pgbench';
import { Random } from '../chaos/random';
import { type Restored, restoreToRandomMoment } from '../chaos/restores';
import { CREATE_LEDGER } from '../chaos/writers';
import { specWithBackups } from '../support/backups';
import { markdownTable, progress, type Report } from './benchmark';
import { withDatabase } from './databases';

const OPTIONS = {
  seed: { type: 'string', default: '1' },
  faults: { type: 'string', default: '300' },
  'asynchronous-faults': { type: 'string', default: '30' },
  megabytes: { type: 'string', default: '1024' },
  restores: { type: 'string', default: '5' },
} as const;

/**
 * Runs the faults on a synchronous cluster like one in production, with data, load, backups, a pooler and operations
 * under way.
 */
function runInProduction(seed: number, faults: number, megabytes: number, restores: number) {
  const spec = specWithBackups({ archiveTimeout: '10s' }, { version: '14', pooler: { instances: 2 } });
  return withDatabase(spec, async (db) => {
    progress(`Loading ${megabytes} MB`);
    await initializePgbench(db, megabytes);
    await db.query(CREATE_LEDGER);
    const operations = new Operations(db);
    await operations.openWindow();
    const stopPgbench = startPgbench(db);
    const chaos = await runChaos(db, { seed, faults, operations, log: progress }).finally(stopPgbench);
    progress(`${chaos.lost.length} of ${chaos.acknowledged} acknowledged commits are lost`);
    await operations.closeWindow();
    const bank = await checkPgbenchSums(db);

    const random = new Random(`restores ${seed}`);
    const restored: Restored[] = [];
    while (restored.length < restores) {
      // The latest version first, and then each earlier one.
      const window = operations.windows.at(-1 - (restored.length % operations.windows.length))!;
      progress(`Restoring PostgreSQL ${window.version} to a random moment`);
      restored.push(await restoreToRandomMoment(db, window, chaos.acknowledgements, random));
    }
    return { chaos, bank, restored };
  });
}

export async function run(args: string[]): Promise<Report> {
  const { values } = parseArgs({ args, options: OPTIONS });
  const numbers = [values.seed, values.faults, values.megabytes, values.restores, values['asynchronous-faults']].map(
    Number,
  );
  if (!numbers.every((each) => Number.isInteger(each) && each > 0)) {
    throw new Error('--seed, --faults, --megabytes, --restores and --asynchronous-faults take whole numbers from 1.');
  }
  const [seed, faults, megabytes, restores, asynchronousFaults] = numbers;

  const { chaos, bank, restored } = await runInProduction(seed, faults, megabytes, restores);
  // In an asynchronous cluster only fencing keeps two primaries apart, and the checker has real losses to find.
  progress('The same on an asynchronous cluster');
  const [control, unsynced] = await withDatabase(
    { highAvailability: { synchronousReplication: false } },
    async (db) =>
      [
        await loseCommits(db),
        await runChaos(db, { seed: seed + 1, faults: asynchronousFaults, log: progress }),
      ] as const,
  );

  const row = (label: string, cell: (result: ChaosResult) => number | string) => [
    label,
    ...[chaos, unsynced].map((result) => `${cell(result)}`),
  ];
  const head = ['Synchronous', 'Asynchronous'];
  const text = [
    markdownTable([['Fault', ...head], ...FAULTS.map(({ name }) => row(name, ({ injected }) => injected[name] ?? 0))]),
    markdownTable([
      [`Seed ${seed}`, ...head],
      row('Faults', ({ injected }) => Object.values(injected).reduce((sum, count) => sum + count, 0)),
      row('Terms opened', ({ terms }) => terms),
      row('Commits acknowledged', ({ acknowledged }) => acknowledged),
      row('Of those, lost', ({ lost }) => lost.length),
      row('Acknowledged by a second instance', ({ rivalled }) => rivalled.length),
      row('Standbys that differ at the end', ({ differing }) => differing.length),
      row('Slowest return of every member', ({ slowestReturnMs }) => `${(slowestReturnMs / 1000).toFixed(1)} s`),
    ]),
    markdownTable([
      ['Faults during', 'Count'],
      ...Object.entries(chaos.during).map(([name, count]) => [name, `${count}`]),
    ]),
    `pgbench committed ${bank.transactions} transactions through the pooler, and its sums ${bank.balanced ? 'agree' : 'DIFFER'}.`,
    markdownTable([
      ['Restored to', 'Version', 'Rows', 'Missing', 'Too early', "pgbench's sums"],
      ...restored.map(({ targetTime, version, rows, missing, early, balanced }) =>
        [targetTime, version, rows, missing.length, early.length, balanced ? 'agree' : 'differ'].map(String),
      ),
    ]),
    `Control: with an asynchronous primary cut off on purpose, the checker found ${control.lost.length} commits lost.`,
  ].join('\n\n');
  const broken = [
    chaos.lost,
    ...restored.flatMap(({ missing, early }) => [missing, early]),
    ...[chaos, unsynced, control].flatMap(({ rivalled, differing }) => [rivalled, differing]),
  ];
  // With less than a second of full load for each fault, pgbench has stood still.
  const banked = bank.transactions > 100 * faults && [bank, ...restored].every(({ balanced }) => balanced);
  const sound = broken.flat().length === 0 && control.lost.length > 0 && banked;
  const [synchronous, asynchronous] = [chaos, unsynced].map((each) => ({ ...each, acknowledgements: undefined }));
  return { figures: { seed, synchronous, asynchronous, control, bank, restored }, text, sound };
}
