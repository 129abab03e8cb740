import { findCondition } from '../../lib/api/schema/conditions';
import type { UpgradeStatus } from '../../lib/api/v1/cluster/upgrade';
import type { Database } from './database';
import { eventually } from './eventually';
import { Instance } from './instances';

/** The wait is long, because an upgrade has a rolling restart before it and another after it. */
export const UPGRADE_WAIT = { timeoutMs: 600_000, intervalMs: 250 };

/** Waits for the upgrade in the status of the latest spec to match, and returns it. */
export function untilUpgradeStatus(
  db: Database,
  expected: Partial<Record<keyof UpgradeStatus, unknown>>,
): Promise<UpgradeStatus> {
  return eventually(async () => {
    const { metadata, status } = await db.get();
    expect(status).toMatchObject({ observedGeneration: metadata.generation, upgrade: expected });
    return status!.upgrade!;
  }, UPGRADE_WAIT);
}

/** Asks the primary for its major version. */
export async function servedMajor(db: Database): Promise<number> {
  return parseInt((await eventually(() => db.query('show server_version')))[0].server_version);
}

/** Waits until every pod runs this major version, without the extra init container of an upgrade. */
export function untilPodsRunMajor(db: Database, major: number): Promise<void> {
  return eventually(async () => {
    const { spec, status } = await db.get();
    const pods = await db.pods();
    const shapes = pods.map((pod) => [
      pod.spec!.containers[0]!.image!.split(':').at(-1),
      pod.spec!.initContainers!.length,
    ]);
    expect(shapes).toEqual(Array(spec.instances).fill([expect.stringMatching(`^${major}`), 1]));
    expect(findCondition(status?.conditions, 'Progressing')).toMatchObject({ reason: 'Settled' });
  }, UPGRADE_WAIT);
}

/** Waits until that attempt of the upgrade has begun its downtime, and returns the instance that runs it. */
export function untilUpgradeAttempt(db: Database, to: number, attempt: number): Promise<Instance> {
  return eventually(
    async () => {
      const { upgrade } = await db.record();
      expect(upgrade).toMatchObject({ to, attempt });
      return new Instance(db, upgrade!.by.split('/')[0]!);
    },
    { ...UPGRADE_WAIT, intervalMs: 100 },
  );
}
