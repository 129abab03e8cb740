import { once } from 'node:events';
import { withCancellation } from '../../../agent/runtime/cancellable';

const never = new AbortController().signal;
const waitForAbortReason = async (signal: AbortSignal): Promise<unknown> => {
  await once(signal, 'abort');
  return signal.reason;
};

test('work that is cancelled gets the reason', async () => {
  const reason = new Error('cancelled');
  expect(await withCancellation(never, () => true, waitForAbortReason, reason)).toBe(reason);
});

test('the outer signal aborts the work too, with its own reason', async () => {
  const outer = new AbortController();
  const work = withCancellation(outer.signal, () => false, waitForAbortReason, new Error('cancelled'));
  outer.abort('ending');
  expect(await work).toBe('ending');
});
