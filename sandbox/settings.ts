import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { writeAtomically } from './atomic-file';
import type { Layout } from './layout';
import type { Addresses } from './network/addresses';
import type { Tools } from './tools/catalog';

export type NetworkMode = 'loopback' | 'isolated';

/** The settings that are fixed when a sandbox is created. */
export interface Settings {
  readonly network: NetworkMode;
  readonly argocd: boolean;
  readonly addresses: Addresses;
  readonly tools: Tools;
}

/** A sandbox that exists on disk, running or not. */
export interface Sandbox extends Settings {
  readonly layout: Layout;
  /** Distinguishes this sandbox's network namespaces from those of other sandboxes. */
  readonly id: string;
}

export function sandboxId(layout: Layout): string {
  return createHash('sha256').update(layout.folder).digest('hex').slice(0, 6);
}

export function findSandbox(layout: Layout): Sandbox | undefined {
  if (!existsSync(layout.settings)) return undefined;
  return { ...(JSON.parse(readFileSync(layout.settings, 'utf8')) as Settings), layout, id: sandboxId(layout) };
}

export function openSandbox(layout: Layout): Sandbox {
  const sandbox = findSandbox(layout);
  if (!sandbox) throw new Error(`There is no sandbox in ${layout.folder}. Start one with \`npm start\`.`);
  return sandbox;
}

export function saveSettings(layout: Layout, settings: Settings): Sandbox {
  writeAtomically(layout.settings, JSON.stringify(settings, undefined, 2));
  return openSandbox(layout);
}
