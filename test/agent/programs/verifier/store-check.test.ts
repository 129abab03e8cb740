import { findMissingSegments, parseVerifyOutput } from '../../../../agent/programs/verifier/store-check';

const SEGMENT_BYTES = 16 * 2 ** 20;
const name = (timeline: number, number: number): string => `0000000${timeline}000000000000000${number}`;

test('missing WAL is looked for along the timeline history, and the segment of a fork belongs to the new timeline', () => {
  const history = [
    { timeline: 2, fork: 0 },
    { timeline: 4, fork: 3.5 * SEGMENT_BYTES },
  ];
  const missing = (...present: string[]) =>
    findMissingSegments(new Set(present), history, name(2, 1), name(4, 4), SEGMENT_BYTES);
  expect(missing(name(2, 1), name(2, 2), name(4, 3), name(4, 4))).toEqual([]);
  expect(missing(name(2, 1), name(2, 3), name(3, 2), name(4, 4))).toEqual([name(2, 2), name(4, 3)]);
});

describe('the output of pgbackrest verify', () => {
  const CLEAN = 'missing: 0, checksum invalid: 0, size invalid: 0, other: 0';
  const output = (status: string, wal: string, backup: string, files: string) =>
    [
      'stanza: db',
      `status: ${status}`,
      '  archiveId: 15-1, total WAL checked: 4, total valid WAL: 4',
      `    ${wal}`,
      `  backup: 20260301-000000F, status: ${backup}, total files checked: 9, total valid files: 9`,
      `    ${files}`,
    ].join('\n');

  test('counts as a pass only if it reports the status ok', () => {
    expect(parseVerifyOutput(output('ok', CLEAN, 'valid', CLEAN))).toEqual([]);
    expect(parseVerifyOutput('')).toHaveLength(1);
    expect(parseVerifyOutput('stanza: db\nstatus: error\n  No usable backup.info file')).toEqual([
      expect.stringContaining('backup.info'),
    ]);
  });

  test('names what is damaged', () => {
    const bad = CLEAN.replace('checksum invalid: 0', 'checksum invalid: 2');
    expect(parseVerifyOutput(output('error', bad, 'manifest missing', CLEAN))).toEqual([
      'the WAL has bad files (checksum invalid: 2)',
      'the backup 20260301-000000F: manifest missing',
    ]);
  });
});
