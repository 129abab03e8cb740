import { checkHistory } from '../chaos/history';
import { CREATE_LEDGER, readLogin, readStoredIds, Writers } from '../chaos/writers';
import { eventually } from '../support/eventually';
import { type GuestDatabase, SLOW } from './real-node';

/**
 * Runs `action` while two clients insert numbered rows through the read-write Service. Afterwards they must be able to
 * commit, and every instance must have each row whose commit was acknowledged.
 */
export async function whileWriting(db: GuestDatabase, action: (writers: Writers) => Promise<void>): Promise<void> {
  await eventually(() => db.query(CREATE_LEDGER), SLOW);
  const service = await db.address('rw');
  // These clients are slower than the chaos tests', whose logins alone would use up the emulated processors.
  const lane = { address: () => service, patienceMs: 20_000, pauseMs: 200, retryMs: 2000 };
  const writers = new Writers(await readLogin(db), [lane, lane]);
  try {
    await writers.nextCommit(SLOW.timeoutMs);
    await action(writers);
    await writers.nextCommit(SLOW.timeoutMs);
  } finally {
    await writers.stop();
  }
  const { primary, standbys } = await db.untilHealthy();
  const verdictOn = async (pod: string): Promise<object> =>
    checkHistory(writers.acknowledgements, await readStoredIds((sql) => db.query(sql, { pod })));
  const intact = { lost: [], rivalled: [] };
  expect(await verdictOn(primary.name)).toEqual(intact);
  for (const { name } of standbys) await eventually(async () => expect(await verdictOn(name)).toEqual(intact));
}
