import { once } from 'node:events';
import { Readable } from 'node:stream';
import { readLines } from '../../../agent/runtime/lines';

test('lines are joined across chunks, and a huge line is truncated', async () => {
  const chunks = ['one\ntw', 'o\n\n', 'x'.repeat(10_000), 'x'.repeat(10_000), 'x\nlast\n'];
  const stream = Readable.from(chunks.map((chunk) => Buffer.from(chunk)));
  const lines: string[] = [];
  readLines(stream, (line) => lines.push(line));
  await once(stream, 'end');
  expect(lines).toEqual(['one', 'two', '', `${'x'.repeat(16_384)} [20001 bytes in all]`, 'last']);
});
