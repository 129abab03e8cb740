// `npm run bench -- fleet [--clusters N] [--controller BUNDLE] [--profile FOLDER]`
import { parseArgs } from 'node:util';
import { ControlPlane } from '../fleet/control-plane';
import { ControllerProcess, type LaunchOptions } from '../fleet/controller-process';
import { declareFleet, type Fleet } from '../fleet/members';
import { markdownTable, MAX_GROWTH, median, progress, type Report } from './benchmark';
import { createPlainly } from './fleet/plain-client';
import { type Cost, Trial } from './fleet/trial';

const TARGETS = { memoryMb: 300, editMs: 1000 };
const IDLE_SECONDS = 30;
const MAX_EDITS = 200;

async function measureController(plane: ControlPlane, fleet: Fleet, launch: LaunchOptions) {
  const size = fleet.clusters.length;
  const conflicting = fleet.clusters.slice(0, size / 10);
  const healthy = fleet.clusters.slice(size / 10);
  const edits = Math.min(MAX_EDITS, size);
  const trial = new Trial(plane, fleet, await ControllerProcess.start(plane, launch));
  try {
    progress(`Creating ${size} clusters in ${fleet.tenants.length} tenants`);
    const { inventory, ...creation } = await trial.create();
    progress(`That took ${creation.seconds.toFixed(1)} s, with these writes: ${JSON.stringify(creation.writesByKind)}`);
    progress('Idling');
    const idle = await trial.idle(Math.min(IDLE_SECONDS, size / 10));
    const first = trial.controller.memory();
    progress('Restarting the controller');
    const restart = await trial.restart(launch);
    progress('Editing');
    const editMs = await trial.edit(healthy, edits);
    await trial.causeNameConflicts(conflicting);
    // The edits start at once, because retries come fastest in the first seconds of a failure.
    const editWhileFailingMs = await trial.edit(healthy.toReversed(), edits);
    await trial.controller.until(`${conflicting.length} clusters fail`, () => trial.failing === conflicting.length);
    const memory = { first, second: trial.controller.memory() };
    await trial.controller.stop();
    return { inventory, creation, idle, restart, editMs, editWhileFailingMs, failing: conflicting.length, memory };
  } finally {
    trial.close();
  }
}

/** Returns the 99th percentile, by the nearest-rank method. */
function p99(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * 0.99) - 1]!;
}

export async function run(args: string[]): Promise<Report> {
  const { values } = parseArgs({
    args,
    options: {
      clusters: { type: 'string', default: '1000' },
      controller: { type: 'string' },
      profile: { type: 'string' },
    },
  });
  const size = Number(values.clusters);
  if (!Number.isInteger(size) || size < 10) throw new Error('--clusters must be a whole number, and at least 10.');
  const nodeArgs = values.profile ? ['--cpu-prof', `--cpu-prof-dir=${values.profile}`] : [];
  const fleet = declareFleet(size);

  const { inventory, ...howdah } = await ControlPlane.during((plane) =>
    measureController(plane, fleet, { bundle: values.controller, nodeArgs }),
  );
  progress('Creating the same objects with a plain client, on a new API server');
  const plain = await ControlPlane.during((plane) => createPlainly(plane, fleet, inventory));
  progress('Repeating with a fifth of the fleet, to see how the cost grows');
  const smallSize = Math.floor(size / 5);
  const small = await ControlPlane.during((plane) =>
    measureController(plane, declareFleet(smallSize), { bundle: values.controller }),
  );

  const { creation, idle, restart, editMs, editWhileFailingMs, failing, memory } = howdah;
  const ratio = creation.seconds / plain.seconds;
  const growth = creation.cpuSeconds / size / (small.creation.cpuSeconds / smallSize);
  const peakMb = Math.max(memory.first.peakMb, memory.second.peakMb);
  const seconds = (value: number): string => `${value.toFixed(1)} s`;
  const judged = (target: string, met: boolean): string => (met ? target : `${target}: missed`);
  const costRow = ({ writes, cpuSeconds, serverCpuSeconds }: Cost): string[] => [
    "Its writes; its CPU time; the control plane's",
    `${writes}; ${seconds(cpuSeconds)}; ${seconds(serverCpuSeconds)}`,
  ];
  const editRow = (name: string, samples: number[]): string[] => [
    `${name}: median / p99 of ${samples.length}`,
    `${median(samples).toFixed(0)} / ${p99(samples).toFixed(0)} ms`,
    judged(`${TARGETS.editMs} ms at p99`, p99(samples) <= TARGETS.editMs),
  ];
  const text = markdownTable([
    [`${size} clusters, ${fleet.tenants.length} tenants, ${inventory.size} children`, 'Measured', 'Target'],
    ['Created by the plain client', seconds(plain.seconds)],
    costRow(plain),
    ['Created by the controller', `${seconds(creation.seconds)}, ${ratio.toFixed(2)} times`],
    costRow(creation),
    [
      `Its CPU time per cluster, against ${smallSize} clusters`,
      `${growth.toFixed(2)} times`,
      judged(`${MAX_GROWTH} times`, growth <= MAX_GROWTH),
    ],
    [
      'Resident memory at its peak',
      `${peakMb.toFixed(0)} MB`,
      judged(`${TARGETS.memoryMb} MB`, peakMb < TARGETS.memoryMb),
    ],
    [`Writes in ${idle.seconds.toFixed(0)} idle seconds`, String(idle.writes), judged('0', idle.writes === 0)],
    ['CPU when idle', `${((100 * idle.cpuSeconds) / idle.seconds).toFixed(1)}% of a core`],
    ['Writes after a restart', String(restart.writes), judged('0', restart.writes === 0)],
    ['CPU time from a restart until all is reconciled', seconds(restart.cpuSeconds)],
    editRow('An edit', editMs),
    editRow(`An edit while ${failing} clusters fail`, editWhileFailingMs),
  ]);
  const figures = { clusters: size, children: inventory.size, plain, ratio, growth, peakMb, ...howdah };
  return { figures, text, sound: idle.writes + restart.writes === 0 && growth <= MAX_GROWTH };
}
