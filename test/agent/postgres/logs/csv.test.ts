import fc from 'fast-check';
import { CsvReader, MAX_FIELD_LENGTH, TRUNCATION_MARK } from '../../../../agent/postgres/logs/csv';

function read(chunks: string[]): string[][] {
  const rows: string[][] = [];
  const reader = new CsvReader((row) => rows.push(row));
  for (const chunk of chunks) reader.write(chunk);
  return rows;
}

test('any text is read back as the same field, however the stream is split', () => {
  const field = fc.string({ unit: fc.constantFrom('"', ',', '\n', '\r', 'a', '\\') });
  const table = fc.array(fc.array(field, { minLength: 1 }));
  fc.assert(
    fc.property(table, fc.integer({ min: 1, max: 9 }), (rows, size) => {
      const csv = rows.map((row) => `${row.map((text) => `"${text.replaceAll('"', '""')}"`).join(',')}\n`).join('');
      expect(read(csv.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? [])).toEqual(rows);
    }),
    { seed: 1 },
  );
});

test('a huge field is truncated, and the fields after it stay in their columns', () => {
  expect(read(['1,,"', 'x'.repeat(MAX_FIELD_LENGTH), '""\n,",3\n4\n'])).toEqual([
    ['1', '', 'x'.repeat(MAX_FIELD_LENGTH) + TRUNCATION_MARK, '3'],
    ['4'],
  ]);
});
