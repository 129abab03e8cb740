import { GUEST } from '../../sandbox/guest/guest';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { kubectl } from '../support/kubectl';
import { whileWriting } from './ledger';
import { guest, SLOW, TOLERATE_GUEST, untilGuestReady, useGuestDatabase, useNodeLifecycle } from './real-node';

/** Kubernetes evicts the pods of a silent node after five minutes, unless they ask for less. */
const EVICT_SOON = {
  key: 'node.kubernetes.io/unreachable',
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 10,
} as const;

const db = useGuestDatabase('removal', 3);
useNodeLifecycle();

beforeAll(() => db.start({ scheduling: { tolerations: [TOLERATE_GUEST, EVICT_SOON] } }));

/** A drain of the primary's node is a switchover, and the instance returns when the node does. */
async function drainAndUncordon(): Promise<void> {
  const { term } = await db.leadFromGuest();
  const failovers = await listEventMessages(db, 'FailoverDone');
  const { metadata, status } = await db.onGuest.pod();

  await whileWriting(db, async (writers) => {
    try {
      await kubectl(['drain', GUEST, '--delete-emptydir-data', '--timeout=10m']);
      expect((await writers.nextCommit(SLOW.timeoutMs)).server).not.toBe(status?.podIP);
      // Its volume ties the new pod to the drained node.
      await eventually(async () => {
        const replacement = await db.onGuest.pod();
        expect(replacement.metadata.uid).not.toBe(metadata.uid);
        expect(replacement.status?.conditions).toContainEqual(expect.objectContaining({ reason: 'Unschedulable' }));
      });
    } finally {
      await kubectl(['uncordon', GUEST]);
    }
    expect((await db.untilHealthy()).term).toBe(term + 1);
  });

  expect(await listEventMessages(db, 'FailoverDone')).toEqual(failovers);
  expect(await db.onGuest.node()).toBe(GUEST);
}

/** A node that never returns is reported, and the commands in the status replace its instance. */
async function loseNodeForGood(): Promise<void> {
  await db.leadFromGuest();

  await whileWriting(db, async (writers) => {
    await guest.cutPower();
    await writers.nextCommit(SLOW.timeoutMs);
    await untilGuestReady('Unknown');
    const advice = await eventually(async () => {
      const instance = (await db.get()).status?.instances?.find(({ name }) => name === db.onGuest.name);
      expect(instance).toMatchObject({ state: 'NodeLost', message: expect.stringContaining('has the data') });
      return instance!.message!;
    }, SLOW);
    expect((await db.onGuest.pod()).metadata.deletionTimestamp).toBeDefined();
    expect((await runHowdah(['status', db.name, '-n', db.namespace])).stdout).toContain('The pod is stuck');

    for (const [, command] of advice.matchAll(/`kubectl ([^`]+)`/g)) await kubectl(command!.split(' '));
    await db.settled(SLOW);
  });

  expect(await db.onGuest.node()).not.toBe(GUEST);
}

// There is one guest, and no instance returns to it after the last step.
test("the primary's node is drained and returns, and then is lost and has its instance replaced", async () => {
  await drainAndUncordon();
  await loseNodeForGood();
}, 3_600_000);
