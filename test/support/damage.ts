import { closeSync, openSync, writeSync } from 'node:fs';
import path from 'node:path';
import { PAGE_BYTES } from '../../agent/features/predictive/pages';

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
