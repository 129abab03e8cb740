import type { Data, Operation, Outcome, StopMode, Upstream } from '../../agent/failover/protocol/io';
import type { Agent } from './agent';
import type { Server } from './server';
import { newSystem } from './volume';
import type { World } from './world';

/** An operation's stages. Each `yield` lets that much time pass, and is a point at which it may be cancelled. */
export type Work = Generator<number, Outcome, void>;

const failed = (error: string): Outcome => ({ kind: 'failed', error });

export function* perform(world: World, agent: Agent, operation: Operation): Work {
  const { random } = world;
  const { pod } = agent;
  yield world.workTime(1, 30);
  // Killing needs no disk. All else does.
  if (operation.kind !== 'halt') while (pod.diskHung) yield 300;
  if (random.chance(world.clumsiness)) return failed('It failed at the start.');
  const outcome = yield* carryOut(world, agent, operation);
  yield world.workTime(1, 10);
  return random.chance(world.clumsiness) ? failed('It failed at the end.') : outcome;
}

function* carryOut(world: World, agent: Agent, operation: Operation): Work {
  const { pod } = agent;
  switch (operation.kind) {
    case 'halt':
      return yield* halt(world, agent, operation.stop);
    case 'initialize':
      world.invariants.wiping(pod.volume, operation.kind);
      pod.volume.whole = false;
      yield world.workTime(100, 600);
      pod.volume.fill(newSystem(world.uniqueName('system')));
      return { kind: 'halted', data: dataOf(agent) };
    case 'follow':
      return yield* follow(world, agent, operation.upstream);
    case 'rewind':
    case 'copy':
      return yield* replaceData(world, agent, operation.kind, operation.upstream);
    case 'promote':
      return yield* promote(world, agent, operation.timeline);
    case 'enforce':
      return yield* enforce(world, pod.server, operation.senderNames, operation.k);
    case 'checkpoint':
      yield world.workTime(5, 200);
      return pod.server?.canFlush ? { kind: 'done' } : failed('The server does not answer.');
  }
}

function dataOf({ pod }: Agent): Data {
  const wal = pod.volume.data;
  if (!wal) return { kind: 'none' };
  const position = { timeline: wal.timeline, lsn: wal.lsn };
  return { kind: 'present', systemId: wal.systemId, position, warm: pod.server !== null };
}

function* halt(world: World, agent: Agent, stop: StopMode): Work {
  const { pod } = agent;
  const { server } = pod;
  if (server && stop === 'keep' && !server.promoted && server.responsive) {
    server.follow(null);
  } else if (server) {
    if (stop === 'fast') {
      server.beginShutdown();
      yield server.canFlush ? world.workTime(20, 100) : 3000;
    }
    if (server.running) server.stop();
  }
  do yield pod.diskHung ? 300 : world.workTime(1, 30);
  while (pod.diskHung);
  return { kind: 'halted', data: dataOf(agent) };
}

function* runningServer(world: World, agent: Agent): Generator<number, Server | null, void> {
  const { pod } = agent;
  if (!pod.server && pod.volume.whole && !pod.volume.full) {
    agent.startServer();
    yield world.workTime(30, 300);
  }
  return pod.server?.canFlush ? pod.server : null;
}

function* follow(world: World, agent: Agent, upstream: Upstream): Work {
  const server = yield* runningServer(world, agent);
  if (!server) return failed('The server did not start.');
  world.invariants.expect(!server.promoted, 'contract', 'A promoted server was told to follow.');
  server.follow(upstream);
  return { kind: 'done' };
}

function* replaceData(world: World, agent: Agent, kind: 'rewind' | 'copy', upstream: Upstream): Work {
  const { pod } = agent;
  const { network } = world;
  pod.server?.stop();
  yield world.workTime(5, 50);
  const source = network.podAt(upstream.address)?.server;
  const available = (): boolean => !!source && source.canFlush && network.connects(pod, source.pod);
  if (!source || !available()) return failed('The source does not answer.');
  if (kind === 'rewind' && (world.rewindsFail || pod.volume.data?.systemId !== source.wal.systemId)) {
    return failed('pg_rewind found no common checkpoint.');
  }
  world.invariants.wiping(pod.volume, kind);
  pod.volume.whole = false;
  const { wal } = source;
  yield kind === 'copy' ? world.workTime(100, 2500) : world.workTime(50, 600);
  if (!available()) return failed('The source went away.');
  pod.volume.fill(wal);
  world.count(kind === 'copy' ? 'copies' : 'rewinds');
  return yield* follow(world, agent, upstream);
}

function* promote(world: World, agent: Agent, timeline: number): Work {
  const server = yield* runningServer(world, agent);
  yield world.workTime(10, 150);
  if (agent.pod.volume.full) world.invariants.promotionFoundNoRoom(agent.pod);
  if (server?.replayLags) world.count('promotions that waited for replay');
  while (server?.running && server.replayLags) yield 100;
  if (!server?.canFlush) return failed('The server does not answer.');
  world.invariants.promoting(server, timeline);
  server.promote(timeline);
  return { kind: 'promoted', history: server.wal.history, position: server.wal.lsn };
}

function* enforce(world: World, server: Server | null, senderNames: string[], k: number): Work {
  yield world.workTime(1, 60);
  if (!server?.canFlush) return failed('The server does not answer.');
  server.quorum = { senderNames, k };
  world.invariants.opened(server);
  server.acknowledge();
  yield world.workTime(1, 60);
  return server.canFlush ? { kind: 'enforced', position: server.wal.lsn } : failed('The server does not answer.');
}
