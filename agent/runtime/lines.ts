import type { Readable } from 'node:stream';

/** Lines are truncated, because a line of hundreds of megabytes must not exhaust the pod's memory. */
const MAX_LINE_BYTES = 16 * 1024;

/** Calls `onLine` with each line of the stream, truncated to `MAX_LINE_BYTES`. */
export function readLines(stream: Readable, onLine: (line: string) => void): void {
  let kept: Buffer[] = [];
  let length = 0;
  const take = (part: Buffer): void => {
    if (length < MAX_LINE_BYTES) kept.push(part.subarray(0, MAX_LINE_BYTES - length));
    length += part.length;
  };
  stream.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
      take(chunk.subarray(start, end));
      onLine(Buffer.concat(kept).toString() + (length > MAX_LINE_BYTES ? ` [${length} bytes in all]` : ''));
      kept = [];
      length = 0;
      start = end + 1;
    }
    take(chunk.subarray(start));
  });
}
