import { Database } from '../support/database';
import { UPGRADE_WAIT } from '../support/upgrades';
import { type Acknowledgement, checkPointInTime, type PointInTimeVerdict } from './history';
import type { Window } from './operations';
import { checkPgbenchSums } from './pgbench';
import type { Random } from './random';
import { readStoredIds } from './writers';

export interface Restored extends PointInTimeVerdict {
  readonly version: string;
  readonly targetTime: string;
  readonly rows: number;
  readonly balanced: boolean;
}

/** Restores the database to a random moment of that window, and compares its rows with what the clients were told. */
export async function restoreToRandomMoment(
  db: Database,
  { version, from, to }: Window,
  acknowledgements: readonly Acknowledgement[],
  random: Random,
): Promise<Restored> {
  const moment = random.between(from, to);
  const targetTime = new Date(performance.timeOrigin + moment).toISOString();
  const copy = new Database(db.namespace, 'restored');
  const { storage } = (await db.get()).spec;
  const bootstrap = { restore: { cluster: db.name, targetTime } };
  await copy.declare({ version, storage, bootstrap, deletionPolicy: 'Delete' });
  await copy.settled(UPGRADE_WAIT);
  const stored = await readStoredIds((sql) => copy.query(sql));
  const { balanced } = await checkPgbenchSums(copy);
  await copy.remove();
  return { version, targetTime, rows: stored.size, balanced, ...checkPointInTime(acknowledgements, stored, moment) };
}
