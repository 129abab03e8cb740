import { existsSync } from 'node:fs';
import { lstat, readdir, readFile, rename, rm, statfs } from 'node:fs/promises';
import { endianness } from 'node:os';
import path from 'node:path';
import { endProcesses, serverProcesses } from '../postgres/server/processes';
import type { Volume } from '../postgres/volume/volume';
import { syncFolder, unlessMissing } from '../runtime/files';
import type { Systems } from './volume-step';

/** The data directory, and the folders beside it during an upgrade. Each change is a rename, so no kill leaves half of one. */
export class DataFolders {
  readonly made: string;
  readonly kept: string;
  private readonly trash: string;

  constructor(
    /** With no symbolic link in it, as `/proc` shows it. */
    readonly data: string,
    private readonly volume: Volume,
  ) {
    [this.made, this.kept, this.trash] = [`${data}.new`, `${data}.old`, `${data}.trash`];
  }

  get hasLeftovers(): boolean {
    return [this.made, this.kept, this.trash].some((folder) => existsSync(folder));
  }

  async systems(): Promise<Systems> {
    return {
      data: (await this.volume.dataVersion()) === undefined ? undefined : await systemIn(this.data),
      made: existsSync(this.made) ? ((await systemIn(this.made)) ?? '') : undefined,
      kept: await systemIn(this.kept),
    };
  }

  /** The old directory shares its files with the new one, so it is worthless once that has run. */
  async adoptMade(): Promise<void> {
    await this.remove(this.data);
    await this.move(this.made, this.data);
  }

  /** pg_upgrade renames the control file when it begins to link. Nothing else of the old directory has changed. */
  async discardMade(): Promise<void> {
    await this.stopMade();
    const control = controlFile(this.data);
    if (!existsSync(control) && existsSync(`${control}.old`)) await this.move(`${control}.old`, control);
    await this.remove(this.made);
  }

  /** A server that pg_upgrade has started outlives it. */
  stopMade(): Promise<void> {
    return endProcesses(() => serverProcesses(this.made).map(({ pid }) => pid), 'SIGQUIT', 300);
  }

  setAside(): Promise<void> {
    return this.move(this.data, this.kept);
  }

  async restoreKept(): Promise<void> {
    await this.remove(this.data);
    await this.volume.markWhole();
    await this.move(this.kept, this.data);
  }

  async remove(folder: string): Promise<void> {
    await this.emptyTrash();
    if (existsSync(folder)) await this.move(folder, this.trash);
    await this.emptyTrash();
  }

  emptyTrash(): Promise<void> {
    return rm(this.trash, { recursive: true, force: true });
  }

  /** The worse of the file system's figure and the claim's, since a volume may be a folder on a larger disk. */
  async freeBytes(capacityBytes: number): Promise<number> {
    const root = path.dirname(this.data);
    const { bavail, bsize } = await statfs(root);
    const used = await Promise.all([this.data, this.made, this.kept].map(bytesIn));
    return Math.min(bavail * bsize, capacityBytes - used.reduce((sum, bytes) => sum + bytes));
  }

  private async move(from: string, to: string): Promise<void> {
    await rename(from, to);
    await syncFolder(path.dirname(to));
  }
}

const controlFile = (dataDir: string): string => path.join(dataDir, 'global', 'pg_control');

/** The first field of the control file in every version, so reading it needs no program of the data's major. */
export async function systemIn(dataDir: string): Promise<string | undefined> {
  const bytes = await readFile(controlFile(dataDir)).catch(unlessMissing);
  if (!bytes || bytes.length < 8) return undefined;
  return String(endianness() === 'LE' ? bytes.readBigUInt64LE() : bytes.readBigUInt64BE());
}

/** Files may come and go meanwhile. */
export async function bytesIn(folder: string): Promise<number> {
  let total = 0;
  for (const name of (await readdir(folder).catch(unlessMissing)) ?? []) {
    const stats = await lstat(path.join(folder, name)).catch(unlessMissing);
    total += stats?.isDirectory() ? await bytesIn(path.join(folder, name)) : (stats?.size ?? 0);
  }
  return total;
}
