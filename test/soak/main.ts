// `npm run soak [-- --minutes N] [--controller BUNDLE]`: one controller process under churn and API server restarts.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { getErrorMessage } from '../../kube/errors';
import { formatKey, type ObjectKey } from '../../kube/objects';
import { BREAK_GLASS_GROUP } from '../../lib/api/v1/tenant/names';
import { markdownTable, progress } from '../bench/benchmark';
import { ControlPlane } from '../fleet/control-plane';
import { ControllerProcess } from '../fleet/controller-process';
import { Clusters, createAll, declareFleet, Tenants } from '../fleet/members';
import { isReconciled, SOAKED_SPEC } from './changes';
import { Churn } from './churn';
import { type MemorySample, memoryTrends } from './memory';

const CLUSTERS = 50;
const CHANGE_EVERY_MS = 1000;
const LONGEST_BETWEEN_RESTARTS_MS = 5 * 60_000;
const SAMPLES = 60;
/**
 * How many changes are made just before the API server is killed, and again before the controller can have reconnected.
 */
const BURST = 5;

const LAUNCH = {
  // A leader exits when the API server is gone for 10 s, and a new process would hide a leak.
  args: ['--leader-elect=false'],
  nodeArgs: ['--expose-gc', '--import', 'data:text/javascript,process.on("SIGUSR2", () => gc())'],
};

async function sampleMemory(controller: ControllerProcess): Promise<MemorySample> {
  controller.assertRunning();
  const { residentMb } = controller.memory();
  controller.signal('SIGUSR2');
  await sleep(100);
  return { residentMb, heapMb: (await controller.metric('howdah_nodejs_heap_size_used_bytes')) / 1e6 };
}

async function restartApiServer(plane: ControlPlane, churn: Churn): Promise<void> {
  for (let made = 0; made < BURST; made++) await churn.step();
  await churn.during(async () => {
    await plane.killApiServer();
    await sleep(randomInt(10_000));
    await plane.startApiServer();
  });
  for (let made = 0; made < BURST; made++) await churn.step();
}

async function untilReconciled(plane: ControlPlane, controller: ControllerProcess, keys: ObjectKey[]): Promise<void> {
  for (const key of keys) await controller.until(`${formatKey(key)} is whole`, () => isReconciled(plane.admin, key));
}

async function soak(plane: ControlPlane, durationMs: number, bundle: string | undefined): Promise<boolean> {
  const controller = await ControllerProcess.start(plane, { ...LAUNCH, bundle });
  const fleet = declareFleet(CLUSTERS, SOAKED_SPEC);
  const getKeys = (members: { metadata: ObjectKey }[]): ObjectKey[] => members.map(({ metadata }) => metadata);
  await untilReconciled(plane, controller, getKeys(await createAll(plane.admin, Tenants, fleet.tenants)));
  await untilReconciled(plane, controller, getKeys(await createAll(plane.admin, Clusters, fleet.clusters)));
  progress(`Changing ${CLUSTERS} clusters in ${fleet.tenants.length} tenants for ${durationMs / 60_000} minutes`);

  // The admission policies keep even an administrator from a tenant's guards, except in this group.
  const impersonate = { user: 'on-call', groups: ['system:masters', BREAK_GLASS_GROUP] };
  const churn = new Churn(plane.admin.with({ impersonate }), fleet);
  const samples: MemorySample[] = [];
  const restartEveryMs = Math.min(LONGEST_BETWEEN_RESTARTS_MS, durationMs / 2);
  const startedAt = performance.now();
  let restarts = 0;
  for (let elapsedMs = 0; elapsedMs < durationMs; elapsedMs = performance.now() - startedAt) {
    if (elapsedMs >= (samples.length * durationMs) / SAMPLES) samples.push(await sampleMemory(controller));
    if (elapsedMs >= (restarts + 0.5) * restartEveryMs) {
      const { heapMb, residentMb } = samples.at(-1)!;
      const memory = `live heap ${heapMb.toFixed(1)} MB, resident ${residentMb.toFixed(0)} MB`;
      progress(`Minute ${(elapsedMs / 60_000).toFixed(1)}: ${memory}. Restarting the API server`);
      await restartApiServer(plane, churn);
      restarts++;
    }
    await churn.step();
    await sleep(CHANGE_EVERY_MS);
  }
  await churn.finish();
  await untilReconciled(plane, controller, churn.members);
  await controller.stop();

  const trends = memoryTrends(samples);
  const tallies = [...churn.tallies].sort(([a], [b]) => a.localeCompare(b));
  const megabytes = (value: number): string => `${value.toFixed(1)} MB`;
  const changes = markdownTable([
    ['Change', 'Made', 'Missed', 'Slowest answer'],
    ...tallies.map(([name, each]) => [
      name,
      `${each.made}`,
      `${each.missed}`,
      `${(each.slowestMs / 1000).toFixed(1)} s`,
    ]),
  ]);
  const memory = markdownTable([
    ['Median', 'Middle third', 'Last third', 'Allowed'],
    ...trends.map(({ name, middleMb, lastMb, allowedMb }) => [name, ...[middleMb, lastMb, allowedMb].map(megabytes)]),
  ]);
  const faults = [
    ...(tallies.some(([, { missed }]) => missed > 0) ? ['Changes were missed.'] : []),
    ...trends.filter(({ flat }) => !flat).map(({ name }) => `${name} has grown.`),
  ];
  const verdict = faults.join(' ') || 'No change was missed, and memory stayed flat.';
  console.log(`${changes}\n\n${memory}\n\nThe API server was killed ${restarts} times. ${verdict}`);
  return faults.length === 0;
}

async function main(): Promise<boolean> {
  const { values } = parseArgs({
    options: { minutes: { type: 'string', default: '60' }, controller: { type: 'string' } },
  });
  const minutes = Number(values.minutes);
  if (!Number.isFinite(minutes) || minutes < 1) throw new Error('--minutes must be a number, and at least 1.');
  return ControlPlane.during((plane) => soak(plane, minutes * 60_000, values.controller));
}

main().then(
  (passed) => process.exit(passed ? 0 : 1),
  (error: unknown) => {
    progress(getErrorMessage(error));
    process.exit(1);
  },
);
