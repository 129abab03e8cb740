import { parseArgs } from 'node:util';
import { markdownTable, median, progress, type Report } from './benchmark';
import { withDatabase } from './databases';
import { type Contender, type Gaps, measure, type Scenario, SCENARIOS } from './failover/contender';
import { endureApiOutage, type Endured, endureSaturation, watchCpu } from './failover/endurance';
import { howdahContender, withoutController } from './failover/howdah';
import { Patroni, readInstanceCertificate, TUNED } from './failover/patroni';
import { ensurePatroni, POSTGRESQL } from './failover/patroni-tools';

const PARTS = ['howdah-quick', 'howdah-node', 'patroni-quick', 'patroni-node', 'outage', 'saturation', 'flapping'];
const ALL = Object.keys(SCENARIOS) as Scenario[];
const NODE_FAULTS: Scenario[] = ['dead', 'cut'];
const QUICK = ALL.filter((each) => !NODE_FAULTS.includes(each));

const OURS = 'Howdah';
const OURS_ALONE = 'Howdah, controller down';
const DEFAULTS = 'Patroni';
const FASTEST = 'Patroni, tuned';
const OURS_FLAPPING = 'Howdah, cuts in a row';

type Table = Record<string, Partial<Record<Scenario, Gaps>>>;

export async function run(args: string[]): Promise<Report> {
  const options = { runs: { type: 'string', default: '10' }, only: { type: 'string', default: PARTS.join() } } as const;
  const { values } = parseArgs({ args, options });
  const runs = Number(values.runs);
  const parts = values.only.split(',');
  if (!(runs > 0) || parts.some((part) => !PARTS.includes(part))) {
    throw new Error(`--runs takes a whole number, and --only some of ${PARTS.join()}.`);
  }

  const gaps: Table = {};
  const timeouts: Record<string, string> = {};
  const cpuBusy: Record<string, number> = {};
  const endured: Record<string, Endured> = {};
  async function measureAll(contender: Contender, scenarios: Scenario[]): Promise<void> {
    timeouts[contender.name] = contender.timeout;
    for (const scenario of scenarios) {
      const result = await measure(contender, scenario, runs);
      gaps[contender.name] = { ...gaps[contender.name], [scenario]: result };
    }
  }

  const certificate = await withDatabase({ version: POSTGRESQL }, async (db) => {
    if (parts.includes('howdah-quick')) {
      const busy = watchCpu();
      await measureAll(await howdahContender(db, OURS), QUICK);
      cpuBusy['howdah-quick'] = busy();
    }
    if (parts.includes('howdah-node')) {
      const busy = watchCpu();
      await measureAll(await howdahContender(db, OURS), NODE_FAULTS);
      await withoutController(async () => measureAll(await howdahContender(db, OURS_ALONE), NODE_FAULTS));
      cpuBusy['howdah-node'] = busy();
    }
    if (parts.includes('outage')) {
      progress('The API server is down for 2 minutes');
      endured['API server down'] = await endureApiOutage(db, 120);
    }
    if (parts.includes('saturation')) {
      progress('pgbench saturates every core for 10 minutes');
      endured['Saturated by pgbench'] = await endureSaturation(db, 600, (await ensurePatroni()).postgresBin);
    }
    // Flapping comes last, because it leaves the failover timeout lengthened.
    if (parts.includes('flapping')) {
      await measureAll(await howdahContender(db, OURS_FLAPPING, { widens: true }), ['cut']);
    }
    return readInstanceCertificate(db);
  });
  // Patroni's clusters run one at a time, as Howdah's did, and only after Howdah's has gone.
  for (const [part, scenarios] of Object.entries({ 'patroni-quick': QUICK, 'patroni-node': NODE_FAULTS })) {
    if (!parts.includes(part)) continue;
    const busy = watchCpu();
    for (const [name, settings] of Object.entries({ [DEFAULTS]: {}, [FASTEST]: TUNED })) {
      const patroni = new Patroni(name, settings, await ensurePatroni(), certificate);
      try {
        await patroni.start();
        await measureAll(patroni, scenarios);
      } finally {
        await patroni.stop();
      }
    }
    cpuBusy[part] = busy();
  }

  const ours = [OURS, OURS_ALONE, OURS_FLAPPING].flatMap((name) => Object.values(gaps[name] ?? {}));
  const lost = [...ours, ...Object.values(endured)].reduce((sum, result) => sum + result.lost, 0);
  const undisturbed = Object.values(endured).every(({ failedWrites, elections }) => failedWrites + elections === 0);
  const text = describe(gaps, timeouts, endured, cpuBusy, runs);
  return { figures: { runs, gaps, timeouts, endured, cpuBusy }, text, sound: lost === 0 && undisturbed };
}

function describe(
  gaps: Table,
  timeouts: Record<string, string>,
  endured: Record<string, Endured>,
  cpuBusy: Record<string, number>,
  runs: number,
): string {
  const seconds = (ms: number) => (ms / 1000).toFixed(2);
  const percent = (share: number) => `${Math.round(100 * share)}%`;
  const cell = (result?: Gaps) =>
    result
      ? `${seconds(median(result.gapsMs))} / ${seconds(Math.max(...result.gapsMs))}${result.lost ? `, ${result.lost} lost` : ''}`
      : '';
  const names = [OURS, OURS_ALONE, OURS_FLAPPING, DEFAULTS, FASTEST].filter((name) => name in gaps);
  const gapTable = [
    `The longest gap between acknowledged writes, in seconds: median / worst of ${runs} runs.`,
    markdownTable([
      ['Fault', ...names],
      ['Its timeout', ...names.map((name) => timeouts[name]!)],
      ...ALL.map((each) => [SCENARIOS[each], ...names.map((name) => cell(gaps[name]![each]))]),
    ]),
    `CPU in use: ${Object.entries(cpuBusy)
      .map(([part, share]) => `${percent(share)} for ${part}`)
      .join(', ')}.`,
  ];
  const enduranceTable = markdownTable([
    ['Condition', 'Seconds', 'Commits', 'Failed writes', 'Lost', 'Elections', 'Longest gap', 'CPU in use'],
    ...Object.entries(endured).map(([name, each]) => [
      name,
      ...[each.seconds, each.acknowledged, each.failedWrites, each.lost, each.elections].map(String),
      `${seconds(each.longestGapMs)} s`,
      percent(each.cpuBusy),
    ]),
  ]);
  return [...(names.length > 0 ? gapTable : []), ...(Object.keys(endured).length > 0 ? [enduranceTable] : [])].join(
    '\n\n',
  );
}
