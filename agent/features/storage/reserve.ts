import { randomBytes } from 'node:crypto';
import { open, stat } from 'node:fs/promises';
import { ignoreMissing } from '../../runtime/files';

const BLOCK_BYTES = 2 ** 20;
/** The volume is not measured while the reserve is written, so the reserve grows by at most this much at a time. */
const STEP_BYTES = 8 * BLOCK_BYTES;

/** A file that only takes up space, so that some space can be freed when the volume is full. */
export class ReserveFile {
  constructor(private readonly file: string) {}

  async size(): Promise<number> {
    return (await stat(this.file).catch(ignoreMissing))?.size ?? 0;
  }

  /** Shrinks the file to `bytes` at once, or grows it by one step towards that size. */
  async resize(bytes: number): Promise<void> {
    const size = await this.size();
    if (bytes === size) return;
    const handle = await open(this.file, 'a', 0o600);
    try {
      if (bytes < size) {
        await handle.truncate(bytes);
        // A journaling file system hands out the freed blocks only after its next commit.
        await handle.sync();
        return;
      }
      // Zeros would take no space on a file system that compresses.
      const block = randomBytes(BLOCK_BYTES);
      for (let left = Math.min(STEP_BYTES, bytes - size); left > 0; left -= BLOCK_BYTES) {
        await handle.appendFile(block.subarray(0, left));
      }
    } finally {
      await handle.close();
    }
  }
}
