import { findCondition } from '../../../../../lib/api/schema/conditions';
import type { BackupReport } from '../../../../../lib/api/wire/backup';
import { clusterStatus, planCluster, transitions } from '../../decisions';
import { type Changes, NOW, observed, pod, settings } from '../../fixtures';
import { destination, summary, working } from './fixtures';

function statusWith(backup: BackupReport | undefined, changes: Changes = {}, platform = settings, now = NOW) {
  const pods = [pod(0, { backup }), pod(1), pod(2)];
  const seen = observed({ spec: { backup: { destination } }, pods, ...changes });
  return clusterStatus(seen, planCluster(seen, platform), { failures: [] }, now);
}

const healthy = statusWith(working);
const failing = { ...working, archiving: { ok: false, reason: 'StoreUnreachable', message: 'Down.' } };

test('the status shows the recovery window, and the Secrets that must be kept', () => {
  const spec = { backup: { destination }, security: { encryption: { enabled: true } } };
  expect(statusWith(working, { spec }).backup).toEqual({
    ...working.facts,
    destination,
    credentialsSecret: 'backup-credentials',
    keySecret: 'db.backup-key',
    retention: '30d',
  });
});

test.each([
  [{}, undefined, 'False', 'NoBackup'],
  [{ backup: { enabled: false, destination } }, undefined, 'False', 'NoBackup'],
  [{ backup: {} }, undefined, 'False', 'NoDestination'],
  [{ backup: {} }, 's3://all/', 'True', 'Configured'],
])('with %j and the prefix %s, BackupConfigured is %s: %s', (spec, prefix, status, reason) => {
  const backup = { destination: prefix, auth: 'Secret', credentialsSecret: 'keys', onExistingArchive: 'Wait' } as const;
  const found = statusWith(undefined, { spec }, { ...settings, backup });
  expect(findCondition(found.conditions, 'BackupConfigured')).toMatchObject({ status, reason });
  expect(found.backup?.destination).toBe(prefix && 's3://all/prod/team/db');
});

test('the recovery window survives a failover, but not a change of destination', () => {
  expect(statusWith(undefined, { status: healthy }).backup).toEqual(healthy.backup);
  const notArchivedYet = { ...working, facts: { ...working.facts, latestRecoverableTime: undefined } };
  expect(statusWith(notArchivedYet, { status: healthy }).backup).toEqual(healthy.backup);

  const moved = statusWith(working, { status: healthy, spec: { backup: { destination: 's3://other' } } });
  expect(moved.backup).toEqual({
    destination: 's3://other',
    credentialsSecret: 'backup-credentials',
    retention: '30d',
  });
  expect(findCondition(moved.conditions, 'Archiving')?.status).toBe('Unknown');
});

test('a store that fails is a condition and one event, and the database stays Running', () => {
  const down = statusWith(failing, { status: healthy });
  expect(down).toMatchObject({ phase: 'Running', backup: { last: summary } });
  expect(findCondition(down.conditions, 'Archiving')).toMatchObject({ status: 'False', reason: 'StoreUnreachable' });
  expect(transitions(healthy, down)).toEqual([{ type: 'Warning', reason: 'ArchivingFailed', message: 'Down.' }]);
  expect(transitions(down, down)).toEqual([]);
  expect(transitions(down, healthy)).toMatchObject([{ reason: 'ArchivingResumed' }]);
});

test('a shorter retention takes effect a day later unless it is reverted, and a longer retention takes effect at once', () => {
  const asking = (retention: string, status: Changes['status']) => ({
    spec: { backup: { destination, retention } },
    status,
  });
  const days = (changes: Changes) => planCluster(observed(changes), settings).backup!.retentionMs / 864e5;
  const hoursLater = (hours: number, changes: Changes) =>
    statusWith(working, changes, settings, new Date(NOW.getTime() + hours * 36e5));

  const waiting = hoursLater(0, asking('3d', healthy));
  expect(transitions(healthy, waiting)).toMatchObject([{ type: 'Warning', reason: 'RetentionShortened' }]);
  expect(days(asking('3d', healthy))).toBe(30);
  expect(days(asking('3d', hoursLater(23, asking('3d', waiting))))).toBe(30);
  expect(days(asking('3d', hoursLater(24, asking('3d', waiting))))).toBe(3);
  expect(days(asking('1d', hoursLater(24, asking('1d', waiting))))).toBe(30);
  expect(hoursLater(1, asking('30d', waiting)).backup).toEqual(healthy.backup);
  expect(days(asking('8w', healthy))).toBe(56);
});
