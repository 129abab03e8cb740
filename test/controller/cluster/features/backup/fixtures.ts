import type { BackupSummary } from '../../../../../lib/api/v1/cluster/backup';
import type { BackupReport } from '../../../../../lib/api/wire/backup';

export const destination = 's3://bucket/db';

export const summary: BackupSummary = {
  id: 'repository/20260601-020000F',
  type: 'Full',
  startedAt: '2026-06-01T02:00:00Z',
  finishedAt: '2026-06-01T02:00:30Z',
  databaseBytes: 2 ** 30,
  storedBytes: 2 ** 28,
};

export const working: BackupReport = {
  destination,
  archiving: { ok: true, reason: 'Archiving', message: 'WAL goes there.' },
  facts: {
    earliestRecoverableTime: summary.finishedAt,
    latestRecoverableTime: '2026-06-01T11:59:00Z',
    count: 1,
    last: summary,
  },
  requests: [],
};
