import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { buildPlatform } from './deploy/build';
import { deployPlatform } from './deploy/platform';
import { formatSummary } from './deploy/summary';
import type { Layout } from './layout';
import { type ClusterOptions, defineSandbox, startCluster } from './lifecycle';
import { withLock } from './lock';
import { printProgress } from './log';

interface UpOptions extends ClusterOptions {
  /** Adds the example teams. Once added, they stay in later runs too. */
  readonly examples?: boolean;
}

/** Brings a sandbox, new or running, to the state of the checkout, and returns the text that says how to use it. */
export function up(layout: Layout, options: UpOptions = {}): Promise<string> {
  return withLock(layout.folder, async () => {
    const sandbox = await defineSandbox(layout, options);
    const examplesMarker = path.join(layout.folder, 'has-examples');
    if (options.examples) writeFileSync(examplesMarker, '');

    printProgress('Bundling the programs and synthesizing the manifests');
    const building = buildPlatform(sandbox, existsSync(examplesMarker));
    // The build is awaited below. If it fails early, the cluster still finishes starting, and is there for the next
    // try.
    building.catch(() => undefined);
    await startCluster(sandbox);
    const databases = await deployPlatform(sandbox, await building);
    return formatSummary(sandbox, databases);
  });
}
