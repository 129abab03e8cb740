import type { Operation, Outcome, StopMode, Upstream, VolumeData } from '../../agent/failover/protocol/io';
import type { Agent } from './agent';
import type { Server } from './server';
import { createSystem } from './volume';
import type { World } from './world';

/**
 * The stages of an operation. Each `yield` lets that many milliseconds pass, and is a point at which the operation may
 * be cancelled.
 */
export type Work = Generator<number, Outcome, void>;

const failed = (error: string): Outcome => ({ kind: 'failed', error });

/** Carries out an operation of the protocol on the model of PostgreSQL, with random delays and failures. */
export function* performOperation(world: World, agent: Agent, operation: Operation): Work {
  const { random } = world;
  const { pod } = agent;
  yield world.drawDuration(1, 30);
  // A halt can kill the server without the disk. Every other operation waits for the disk.
  if (operation.kind !== 'halt') while (pod.diskHung) yield 300;
  if (random.chance(world.operationFailureRate)) return failed('It failed at the start.');
  const outcome = yield* runOperation(world, agent, operation);
  yield world.drawDuration(1, 10);
  return random.chance(world.operationFailureRate) ? failed('It failed at the end.') : outcome;
}

function* runOperation(world: World, agent: Agent, operation: Operation): Work {
  const { pod } = agent;
  switch (operation.kind) {
    case 'halt':
      return yield* halt(world, agent, operation.stop);
    case 'initialize':
      world.invariants.onVolumeChange(pod.volume, operation.kind);
      pod.volume.complete = false;
      yield world.drawDuration(100, 600);
      pod.volume.fill(createSystem(world.uniqueName('system')));
      return { kind: 'halted', data: readVolumeData(agent) };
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
      yield world.drawDuration(5, 200);
      return pod.server?.canFlush ? { kind: 'done' } : failed('The server does not answer.');
  }
}

function readVolumeData({ pod }: Agent): VolumeData {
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
      yield server.canFlush ? world.drawDuration(20, 100) : 3000;
    }
    if (server.running) server.stop();
  }
  do yield pod.diskHung ? 300 : world.drawDuration(1, 30);
  while (pod.diskHung);
  return { kind: 'halted', data: readVolumeData(agent) };
}

function* ensureServerRunning(world: World, agent: Agent): Generator<number, Server | null, void> {
  const { pod } = agent;
  if (!pod.server && pod.volume.complete && !pod.volume.full) {
    agent.startServer();
    yield world.drawDuration(30, 300);
  }
  return pod.server?.canFlush ? pod.server : null;
}

function* follow(world: World, agent: Agent, upstream: Upstream): Work {
  const server = yield* ensureServerRunning(world, agent);
  if (!server) return failed('The server did not start.');
  world.invariants.expect(!server.promoted, 'contract', 'A promoted server was told to follow.');
  server.follow(upstream);
  return { kind: 'done' };
}

function* replaceData(world: World, agent: Agent, kind: 'rewind' | 'copy', upstream: Upstream): Work {
  const { pod } = agent;
  const { network } = world;
  pod.server?.stop();
  yield world.drawDuration(5, 50);
  const source = network.findPodAt(upstream.address)?.server;
  const available = (): boolean => !!source && source.canFlush && network.areConnected(pod, source.pod);
  if (!source || !available()) return failed('The source does not answer.');
  if (kind === 'rewind' && (world.rewindsFail || pod.volume.data?.systemId !== source.wal.systemId)) {
    return failed('pg_rewind found no common checkpoint.');
  }
  world.invariants.onVolumeChange(pod.volume, kind);
  pod.volume.complete = false;
  const { wal } = source;
  yield kind === 'copy' ? world.drawDuration(100, 2500) : world.drawDuration(50, 600);
  if (!available()) return failed('The source went away.');
  pod.volume.fill(wal);
  world.count(kind === 'copy' ? 'copies' : 'rewinds');
  return yield* follow(world, agent, upstream);
}

function* promote(world: World, agent: Agent, timeline: number): Work {
  const server = yield* ensureServerRunning(world, agent);
  yield world.drawDuration(10, 150);
  if (agent.pod.volume.full) world.invariants.onPromotionWithoutSpace(agent.pod);
  if (server?.replayLags) world.count('promotions that waited for replay');
  while (server?.running && server.replayLags) yield 100;
  if (!server?.canFlush) return failed('The server does not answer.');
  world.invariants.onPromotion(server, timeline);
  server.promote(timeline);
  return { kind: 'promoted', history: server.wal.history, position: server.wal.lsn };
}

function* enforce(world: World, server: Server | null, senderNames: string[], k: number): Work {
  yield world.drawDuration(1, 60);
  if (!server?.canFlush) return failed('The server does not answer.');
  server.quorum = { senderNames, k };
  world.invariants.onOpened(server);
  server.acknowledge();
  yield world.drawDuration(1, 60);
  return server.canFlush ? { kind: 'enforced', position: server.wal.lsn } : failed('The server does not answer.');
}
