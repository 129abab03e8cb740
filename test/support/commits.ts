import type { Verdict } from '../chaos/history';
import { startWorkload, type Workload } from '../chaos/workload';
import type { Database } from './database';
import { eventually } from './eventually';

/** Starts the clients, and waits until they have a hundred commits to lose. */
export async function startWorkloadWithCommits(db: Database): Promise<Workload> {
  const workload = await startWorkload(db);
  try {
    await eventually(() => expect(workload.writers.acknowledgements.length).toBeGreaterThan(100));
  } catch (error) {
    await workload.stop();
    throw error;
  }
  return workload;
}

/**
 * Ends the workload, and checks that the database still takes writes and every instance has each acknowledged commit.
 */
export async function expectNoCommitLost(workload: Workload): Promise<void> {
  await workload.writers.nextCommit().finally(() => workload.stop());
  expect(await workload.finish()).toMatchObject({ lost: [], rivalled: [], differing: [] });
}

/**
 * Creates a filter for tests that share a workload. It reports each bad commit once, so only the test that caused the
 * problem fails.
 */
export function newFindingsFilter(): (verdict: Verdict) => Verdict {
  let earlier: Verdict = { lost: [], rivalled: [] };
  return (verdict) => {
    const lost = new Set(earlier.lost);
    const rivalled = new Set(earlier.rivalled);
    earlier = verdict;
    return {
      lost: verdict.lost.filter((id) => !lost.has(id)),
      rivalled: verdict.rivalled.filter((id) => !rivalled.has(id)),
    };
  };
}
