import { closeSync, openSync, writeSync } from 'node:fs';
import path from 'node:path';
import { PAGE_BYTES } from '../../agent/features/predictive/pages';
import type { Remote } from '../../sandbox/control-socket';
import { startApiServer } from '../../sandbox/lifecycle';
import { connectToNodes, type Cut, type NodeApi, type Party } from '../../sandbox/node/api';
import type { Sandbox } from '../../sandbox/settings';
import { connectToSupervisor } from '../../sandbox/supervisor/api';
import { sandboxUnderTest } from './sandbox';

/**
 * Returns the sandbox's API for injecting faults into containers, nodes, volumes and links. `NodeApi` describes each.
 */
export function faults(sandbox: Sandbox = sandboxUnderTest()): Remote<NodeApi> {
  return connectToNodes(sandbox.layout);
}

/** Builds the cuts that separate two parties in both directions: `faults().cut(...between(pod, 'api'))`. */
export function between(one: Party, other: Party): Cut[] {
  return [
    { from: one, to: other },
    { from: other, to: one },
  ];
}

/** Kills the API server. The returned function starts it again, and resolves when it is ready. */
export async function stopApiServer(sandbox: Sandbox = sandboxUnderTest()): Promise<() => Promise<void>> {
  await connectToSupervisor(sandbox.layout).stop('api-server');
  return () => startApiServer(sandbox);
}

/** Overwrites a part of a page, as a failing disk would. */
export function damagePage(
  dataDir: string,
  file: string,
  block: number,
  offset = 4000,
  bytes: Uint8Array = Buffer.from('damage'),
): void {
  const descriptor = openSync(path.join(dataDir, file), 'r+');
  writeSync(descriptor, bytes, 0, bytes.length, block * PAGE_BYTES + offset);
  closeSync(descriptor);
}
