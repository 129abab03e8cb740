import type { Survey } from '../../../../cli/cluster/survey';
import { buildStatusReport, formatStatus } from '../../../../cli/commands/status/report';
import { formatSize, formatWalLsn } from '../../../../cli/terminal/format';
import { destination, working } from '../../../controller/cluster/features/backup/fixtures';
import { observed, record } from '../../../controller/cluster/fixtures';
import { survey } from '../../fixtures';

test('the status of a cluster that serves, with one agent out of reach', () => {
  const answers = [{ position: 2 ** 32 + 4096 }, { position: 2 ** 32, lagBytes: 4096 }, null];
  expect(formatStatus(buildStatusReport(survey(answers)))).toBe(`Cluster:   team/db
State:     Serving, 3 of 3 instances ready
Version:   16.4
Primary:   db-0
Term:      2
Timeline:  2
Quorum:    each commit waits for 1 of db-1, db-2

INSTANCE  ROLE     READY  STATE      TIMELINE  POSITION  LAG    VERSION  NODE
db-0      primary  yes    Serving    2         1/1000    -      16.4     node-0
db-1      standby  yes    Streaming  2         1/0       4 KiB  16.4     node-1
db-2      standby  yes    Streaming  2         -         -      16.4     node-2

Notes:
  db-2 could not be asked, so its row may be old. It did not answer in time.`);
});

test("a cluster that waits says what it waits for, and a dead primary's annotation is not trusted", () => {
  const waiting = { ready: false, term: 3, message: 'Waiting for db-0.' };
  expect(buildStatusReport(survey([null, waiting], record({ term: 3 })))).toMatchObject({
    serving: false,
    primary: null,
    waitingFor: ['db-0: Its last report is from term 2, and the term is 3.', 'db-1: Waiting for db-0.'],
  });
});

test('a replica cluster shows its lag and its notes', () => {
  const standby = { source: 'old:5432', lagBytes: 4096, notes: ['The image lacks these extensions: postgis in maps.'] };
  const text = formatStatus({ ...buildStatusReport(survey([{}])), standby });
  expect(text).toMatch(/^Behind: +4 KiB of WAL$/m);
  expect(text).toContain(`  ${standby.notes[0]}`);
});

test.each([
  [0, '0 B', '0/0'],
  [1536, '1.5 KiB', '0/600'],
  [2 ** 40 + 255, '1 TiB', '100/FF'],
])('%i is formatted as the size %s, and as the LSN %s', (bytes, size, position) => {
  expect([formatSize(bytes), formatWalLsn(bytes)]).toEqual([size, position]);
});

describe('the first lines show a problem, such as', () => {
  const firstLines = (seen: Survey): string[] => formatStatus(buildStatusReport(seen)).split('\n').slice(0, 2);

  test('a blocked upgrade, with the version that runs', () => {
    const seen = survey([{}, {}, {}]);
    const blocked = {
      type: 'ReconciliationFailed',
      status: 'True',
      reason: 'UpgradeBlocked',
      message: 'No room.',
    } as const;
    const status = { observedGeneration: 1, conditions: [{ ...blocked, lastTransitionTime: '' }] };
    const upgrading = { ...seen, cluster: observed({ spec: { version: '17' }, status }).cluster };
    expect(firstLines(upgrading)).toEqual(['Problems:', '  UpgradeBlocked: No room.']);
    expect(formatStatus(buildStatusReport(upgrading))).toMatch(/Version: +16\.4 \(the spec asks for 17\)/);
  });

  test('a refused parameter that the controller has not seen', () => {
    expect(firstLines(survey([{ configurationError: 'work_mem is invalid.' }, {}, {}]))).toEqual([
      'Problems:',
      '  ConfigurationRefused: db-0 cannot apply the spec: work_mem is invalid.',
    ]);
  });

  test.each([
    [false, 'True', ['ArchivingFailed']],
    [true, 'False', []],
  ] as const)(
    'archiving, as the primary reports it (%s) and not as an old status has it (%s)',
    (ok, stored, reasons) => {
      const seen = survey([{ backup: { ...working, archiving: { ok, reason: 'Any', message: 'Said.' } } }, {}, {}]);
      const conditions = [
        { type: 'Archiving', status: stored, reason: 'Old', message: 'Old.', lastTransitionTime: '' },
      ];
      const { cluster } = observed({ status: { backup: { destination }, conditions } });
      expect(buildStatusReport({ ...seen, cluster }).problems.map(({ reason }) => reason)).toEqual(reasons);
    },
  );
});
