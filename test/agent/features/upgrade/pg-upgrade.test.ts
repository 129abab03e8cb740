import { buildInitdbArguments, type DataProperties } from '../../../../agent/features/upgrade/pg-upgrade';
import { explainFailure } from '../../../../agent/features/upgrade/pg-upgrade-output';

const properties: DataProperties = {
  encoding: 'LATIN1',
  collate: 'de_DE',
  ctype: 'C',
  checksums: true,
  segmentMegabytes: 64,
  settings: {},
};

test.each([
  [17, true, ['--data-checksums']],
  [17, false, []],
  [18, true, ['--data-checksums']],
  [18, false, ['--no-data-checksums']],
])('initdb of PostgreSQL %d, for data with checksums %s, gets %j and the old locale', (major, checksums, expected) => {
  const args = buildInitdbArguments({
    next: { major, bin: '', dataDir: '/new' },
    properties: { ...properties, checksums },
  });
  expect(args.filter((each) => each.includes('checksums'))).toEqual(expected);
  expect(args).toEqual(
    expect.arrayContaining(['--encoding=LATIN1', '--lc-collate=de_DE', '--lc-ctype=C', '--wal-segsize=64']),
  );
});

test('only the errors of a log are reported, and no statement with a password', async () => {
  const output = `Setting next transaction ID and epoch for new cluster       ok
Restoring global objects in the new cluster
*failure*

Consult the last few lines of "utility.log" for
the probable cause of the failure.
Failure, exiting`;
  const log = `ALTER ROLE "app" WITH PASSWORD 'SCRAM-SHA-256$4096:secret';\npsql:globals.sql:20: ERROR:  role "x" is reserved\n`;
  expect(await explainFailure(output, (file) => Promise.resolve(file === 'utility.log' ? log : undefined))).toEqual({
    message: 'Restoring global objects in the new cluster psql:globals.sql:20: ERROR: role "x" is reserved',
    refused: true,
  });
});

test('a list of objects that cannot be upgraded is a refusal', async () => {
  const output = 'Checking for reg* data types\nfatal\nA list of the problem columns is in the file:\n  reg.txt\n';
  expect(await explainFailure(output, () => Promise.resolve('public.procs.p'))).toEqual({
    message: expect.stringContaining('public.procs.p'),
    refused: true,
  });
});

test.each([
  ['its server', 'pg_restore: error: FATAL:  terminating connection due to unexpected postmaster exit', /postmaster/],
  ['a backend', 'pg_dump: error: query failed: server closed the connection unexpectedly', /closed the connection/],
  ['pg_dump', 'Killed', /has ended early/],
])('a kill of %s does not count as a refusal, and is explained', async (_, log, message) => {
  const output = '*failure*\n\nConsult the last few lines of "dump.log" for\nthe probable cause of the failure.\n';
  expect(await explainFailure(output, () => Promise.resolve(log))).toEqual({
    message: expect.stringMatching(message),
    refused: false,
  });
});
