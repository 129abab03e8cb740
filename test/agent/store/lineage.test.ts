import { refuseStaleTarget } from '../../../agent/bootstrap/restore';
import { findRestorePoint, type Lineage } from '../../../agent/store/lineage';

const at = (hour: number): number => Date.UTC(2026, 2, 1, hour);

function lineage(id: string, backupHours: number[], lastHour: number): Lineage {
  const backups: any[] = backupHours.map((hour) => ({ id: `${id}@${hour}`, finishedAt: at(hour) }));
  return { id, backups, archivedAt: at(lastHour) } as unknown as Lineage;
}

// The old lineage is a database that was lost at 06:00. The new lineage is a database that was restored from it.
const lineages = [lineage('new', [8, 12], 14), lineage('old', [1, 4], 6)];

test.each([
  [undefined, 'new@12'],
  [14, 'new@12'],
  [12, 'new@12'],
  [11, 'new@8'],
  [6, 'old@4'],
  [1, 'old@1'],
])('the target %s is restored from %s', async (hour, id) => {
  expect((await findRestorePoint(lineages, 's3://b/p', hour && at(hour))).backup.id).toBe(id);
});

test.each([0, 7, 15])('the target %s is refused, and the error lists every recovery window', async (hour) => {
  await expect(findRestorePoint(lineages, 's3://b/p', at(hour))).rejects.toMatchObject({
    reason: 'TargetOutsideWindow',
    message: expect.stringContaining(
      'from 2026-03-01T01:00:00Z to 2026-03-01T06:00:00Z, and from 2026-03-01T08:00:00Z to 2026-03-01T14:00:00Z',
    ),
  });
});

test('an older lineage is not restored for a time after the first backup of a newer one', async () => {
  const overlapping = [lineage('new', [8], 9), lineage('old', [1], 11)];
  await expect(findRestorePoint(overlapping, 's3://b/p', at(10))).rejects.toMatchObject({
    reason: 'TargetOutsideWindow',
  });
});

describe("in a cluster's own destination", () => {
  const restore = async (hour?: number) =>
    refuseStaleTarget(await findRestorePoint(lineages, 's3://b/p', hour && at(hour)), 's3://b/p');

  test('a target that is left over from the last restore is refused', async () => {
    await expect(restore(5)).rejects.toMatchObject({
      reason: 'ArchiveExists',
      message: expect.stringContaining('Remove targetTime'),
    });
  });

  test.each([undefined, 9])('the target %s is accepted', async (hour) => {
    await expect(restore(hour)).resolves.toBeUndefined();
  });
});

test('an empty destination is reported as having no backup', async () => {
  await expect(findRestorePoint([], 's3://b/p')).rejects.toMatchObject({ reason: 'NoBackupFound' });
});
