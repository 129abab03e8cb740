import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { withLock } from '../lock';
import { printProgress } from '../log';
import { ProcessRecords } from '../process/records';
import { run } from '../process/run';
import type { Sandbox } from '../settings';
import { waitFor } from '../wait';
import { startEmulator } from './emulator';
import { logFile } from './hub';
import type { GuestSystem } from './system';

const IMPORT = 'guest-import';
const IMPORT_TIMEOUT_MS = 30 * 60_000;

/** The folders of OCI layouts, by the name that pods use for each. */
export type ImageLayouts = Readonly<Record<string, string>>;

/** A folder with a root file system, `root.img`, and a list of the images that its containerd has, `images.json`. */
export class Disk {
  readonly file: string;
  private readonly list: string;

  constructor(readonly folder: string) {
    this.file = path.join(folder, 'root.img');
    this.list = path.join(folder, 'images.json');
  }

  /** Whether the disk is complete. The list of images is written last, so it marks a complete disk. */
  get exists(): boolean {
    return existsSync(this.list);
  }

  /** Returns the names of the images that the disk lacks, or has in another version. */
  missing(images: ImageLayouts): string[] {
    const present = this.images();
    return Object.entries(images).flatMap(([name, layout]) => (present[name] === digestLayout(layout) ? [] : [name]));
  }

  images(): Record<string, string> {
    return this.exists ? (JSON.parse(readFileSync(this.list, 'utf8')) as Record<string, string>) : {};
  }

  /** Replaces this disk with a copy of another disk's file. The copy is incomplete until `complete` is called. */
  async copyFrom(file: string): Promise<void> {
    rmSync(this.folder, { recursive: true, force: true });
    mkdirSync(this.folder);
    await run(['cp', '--sparse=always', file, this.file]);
  }

  complete(images: Record<string, string>): void {
    writeFileSync(this.list, JSON.stringify(images));
  }
}

/** The index holds the digest of everything else in the layout. */
function digestLayout(layout: string): string {
  return createHash('sha256')
    .update(readFileSync(path.join(layout, 'index.json')))
    .digest('hex');
}

async function importImages(
  sandbox: Sandbox,
  system: GuestSystem,
  disk: Disk,
  images: ImageLayouts,
  signal?: AbortSignal,
): Promise<void> {
  const archives: string[] = [];
  for (const layout of Object.values(images)) {
    const archive = path.join(disk.folder, `${archives.length}.tar`);
    await run(['tar', '-cf', archive, '-C', layout, 'oci-layout', 'index.json', 'blobs']);
    archives.push(archive);
  }
  const log = logFile(sandbox, IMPORT);
  rmSync(log, { force: true });
  const settings = { IMAGES: Object.keys(images).join(' ') };
  await startEmulator(sandbox, system, { name: IMPORT, task: 'import', settings, disks: [disk.file, ...archives] });
  const records = new ProcessRecords(sandbox.layout.processes);
  const assertEnded = (): void => {
    if (!signal?.aborted && records.findPid(IMPORT) !== undefined) throw new Error(`Its console is in ${log}.`);
  };
  try {
    await waitFor('the emulated machine to import the images', assertEnded, { timeoutMs: IMPORT_TIMEOUT_MS });
  } finally {
    await records.kill(IMPORT);
  }
  signal?.throwIfAborted();
  const output = readFileSync(log, 'utf8');
  if (!output.includes('The images are imported.')) throw new Error(`The images were not imported:\n${output}`);
  for (const archive of archives) rmSync(archive);
}

/**
 * Creates `target` as a new disk that has these images. An import under emulation takes minutes, so the tool cache
 * keeps the disk of the last import, and only the images that have changed since then are imported.
 */
export function createDisk(
  sandbox: Sandbox,
  system: GuestSystem,
  images: ImageLayouts,
  target: Disk,
  signal?: AbortSignal,
): Promise<void> {
  const cached = new Disk(path.join(system.folder, 'imported'));
  return withLock(cached.folder, async () => {
    const missing = Object.entries(images).filter(([name]) => cached.missing(images).includes(name));
    if (missing.length > 0) {
      printProgress(`Importing ${missing.map(([name]) => name).join(', ')} on the emulated machine`);
      const draft = new Disk(`${cached.folder}.draft`);
      await draft.copyFrom(cached.exists ? cached.file : system.disk);
      await importImages(sandbox, system, draft, Object.fromEntries(missing), signal);
      const added = missing.map(([name, layout]): [string, string] => [name, digestLayout(layout)]);
      draft.complete({ ...cached.images(), ...Object.fromEntries(added) });
      rmSync(cached.folder, { recursive: true, force: true });
      renameSync(draft.folder, cached.folder);
    }
    await target.copyFrom(cached.file);
    target.complete(cached.images());
  });
}
