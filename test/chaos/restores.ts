import { Database } from '../support/database';
import { UPGRADE_WAIT } from '../support/upgrades';
import { auditBank } from './bank';
import { type Acknowledgement, checkMoment, type MomentVerdict } from './history';
import type { Window } from './operations';
import type { Random } from './random';
import { storedIds } from './writers';

export interface Restored extends MomentVerdict {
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
  const stored = await storedIds((sql) => copy.query(sql));
  const { balanced } = await auditBank(copy);
  await copy.remove();
  return { version, targetTime, rows: stored.size, balanced, ...checkMoment(acknowledgements, stored, moment) };
}
