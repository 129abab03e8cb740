import { buildStatusReport, formatStatus } from '../../../../../cli/commands/status/report';
import type { BackupReport } from '../../../../../lib/api/wire/backup';
import { destination, working } from '../../../../controller/cluster/features/backup/fixtures';
import { survey } from '../../../fixtures';

function render(live: BackupReport): string {
  const seen = survey([{ backup: live }, {}, {}]);
  const backup = { destination, count: 0, credentialsSecret: 'keys', keySecret: 'db.backup-key' };
  return formatStatus(
    buildStatusReport({ ...seen, cluster: { ...seen.cluster, status: { observedGeneration: 1, backup } } }),
  );
}

test("the primary's report takes precedence over an old status, and the output lists what must be kept", () => {
  expect(render({ ...working, facts: { ...working.facts, keyCreatedAt: '2026-06-01T01:59:00Z' } })).toContain(`Backups:
  Destination:  s3://bucket/db
  Archiving:    working
  Recoverable:  from 2026-06-01T02:00:30Z to 2026-06-01T11:59:00Z
  Last backup:  full, ended 2026-06-01T02:00:30Z after 30 s, 1 GiB (256 MiB stored)
  Verified:     no
  Encrypted:    yes, with a key from 2026-06-01T01:59:00Z

Keep outside this Kubernetes cluster:
  The Git repository that declares this database.
  The bucket: s3://bucket/db.
  The Secret keys, or other keys to that bucket.
  The Secret db.backup-key. No backup can be read without it. One copy outlasts rotations.`);
});

test('failures are highlighted, with their cause', () => {
  const failure = { ok: false, reason: 'StoreUnreachable', message: 'It is down.' };
  const text = render({ ...working, archiving: failure, backupFailure: failure });
  expect(text).toMatch(/Archiving: +FAILING\. It is down\./);
  expect(text).toMatch(/Last attempt: +FAILED\. It is down\./);
});
