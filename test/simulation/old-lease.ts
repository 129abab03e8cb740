import { sendCommand } from './faults';
import type { Pod } from './pod';
import { waitUntilHealthy } from './recovery';
import { containsRecord } from './volume';
import type { World } from './world';

const DOWN = Infinity;

function stopNodes({ controller }: World, pods: readonly Pod[]): void {
  for (const pod of pods) {
    controller.unschedulableUntil[pod.ordinal] = DOWN;
    pod.remove();
  }
}

function restoreNode({ controller }: World, pod: Pod): void {
  controller.unschedulableUntil[pod.ordinal] = 0;
  controller.wake();
}

/**
 * The Lease is backed up, one member stops, and the others go on without it. Then they stop too, and the Lease is
 * restored. The stale member runs alone and restarts repeatedly, in most runs until the record's revision has caught
 * up.
 */
function leaveStaleMemberAlone(world: World, onRestore?: () => void): void {
  const { time, random, api, invariants, controller } = world;
  waitUntilHealthy(world, false);
  const saved = api.record!;
  const primary = world.pods.find((pod) => pod.volume === invariants.currentPrimary!.volume)!;
  const stale = onRestore || random.chance(0.7) ? primary : random.pick(world.pods);
  world.trace?.(`DRILL old Lease, ${stale.name} is stale`);
  stopNodes(world, [stale]);
  // The wait is sometimes long enough for the stale member to be dropped from the quorum.
  time.run(8 * controller.spec.failoverTimeoutMs + (random.chance(0.3) ? 70_000 : 0));
  const { revision } = api.record!;

  stopNodes(world, world.pods);
  time.run(3000);
  onRestore?.();
  api.restoreBackup(saved);
  restoreNode(world, stale);
  const wanted = revision + random.pick([-2, 0, 1, 5]);
  do {
    time.run(random.logUniform(1000, 4 * controller.spec.failoverTimeoutMs));
    controller.findPod(stale.ordinal)?.endContainer();
  } while (api.record!.revision < wanted);
  time.run(2000);
}

/** With synchronous replication the stale member cannot lead alone, so the invariants hold throughout. */
export function runOldLeaseDrill(world: World): void {
  leaveStaleMemberAlone(world);
  world.controller.heal();
  waitUntilHealthy(world, false);
  world.count('old Leases found out after a stale member ran alone');
}

/**
 * With asynchronous replication the stale primary leads again, and both sides have commits. Both must keep their data
 * until a person chooses a side.
 */
export function runRivalDrill(world: World): void {
  const { time, invariants, controller, random } = world;
  let first = { volume: invariants.currentPrimary?.volume, lastAcknowledged: invariants.lastAcknowledged };
  leaveStaleMemberAlone(world, () => {
    first = { volume: invariants.currentPrimary!.volume, lastAcknowledged: invariants.lastAcknowledged };
    invariants.forgetPrimaries();
  });
  time.run(60_000, () => invariants.lastAcknowledged !== null);
  const sides = [first, { volume: invariants.currentPrimary?.volume, lastAcknowledged: invariants.lastAcknowledged }];
  invariants.expect(sides[1].lastAcknowledged !== null, 'contract', 'The stale primary did not lead again.');

  controller.heal();
  time.run(10 * controller.spec.failoverTimeoutMs);
  for (const { volume, lastAcknowledged } of sides) {
    invariants.expect(
      containsRecord(volume!.data, lastAcknowledged!),
      'I1',
      `${volume!.member} lost its commits, and nobody chose that.`,
    );
  }
  const allReportRivals = world.pods.every(({ agent }) =>
    /second primary/.test(agent?.state.explanation.message ?? ''),
  );
  invariants.expect(allReportRivals, 'I4', 'There were two primaries, and not every member says so.');

  invariants.forgetPrimaries();
  sendCommand(random.pick(world.pods), { kind: 'force' });
  // The others must still know that they have to copy, whenever they restart.
  time.run(random.logUniform(100, 8 * controller.spec.failoverTimeoutMs));
  time.run(60_000, () => world.api.record !== undefined);
  if (random.chance(0.5))
    random.pick(world.pods.filter(({ name }) => name !== world.api.record!.successor)).endContainer();
  waitUntilHealthy(world, false);
  world.count('rival primaries ended by force');
}
