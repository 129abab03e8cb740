import { listEventMessages } from '../support/events';
import { queryFromGuest } from './client-pod';
import { whileWriting } from './ledger';
import { guest, SLOW, untilGuestReady, useGuestDatabase, useNodeLifecycle } from './real-node';

const db = useGuestDatabase('power', 3);
useNodeLifecycle();

test("when the primary's machine loses power, a standby takes over with every commit, and the machine rejoins", async () => {
  const before = await db.start();
  const { metadata, status } = await db.onGuest.pod();
  const members = (await db.record()).members.map(({ id }) => id).sort();

  await whileWriting(db, async (writers) => {
    expect((await writers.nextCommit(SLOW.timeoutMs)).server).toBe(status?.podIP);
    await guest.cutPower();
    expect((await writers.nextCommit(SLOW.timeoutMs)).server).not.toBe(status?.podIP);
    await untilGuestReady('Unknown');

    await guest.powerOn();
    const after = await db.untilHealthy();
    expect(after.term).toBeGreaterThan(before.term);
    expect(after.standbys.map(({ name }) => name)).toContain(db.onGuest.name);
  });

  expect(await listEventMessages(db, 'FailoverDone')).not.toEqual([]);
  // The kubelet has restarted the same pod, and its volume has come through the power cut as the same member.
  expect((await db.onGuest.pod()).metadata.uid).toBe(metadata.uid);
  expect((await db.record()).members.map(({ id }) => id).sort()).toEqual(members);
  await db.settled(SLOW);
  expect(await queryFromGuest(db, 'rw', 'select pg_is_in_recovery()')).toBe('f');
});
