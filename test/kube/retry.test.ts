import { backoffDelay, hedged, pause } from '../../kube/retry';

test.each([
  [1, 0, 200],
  [2, 0, 400],
  [2, 1, 200],
  [6, 0, 5000],
  [6, 0.5, 3750],
  [5000, 0, 5000],
])('after %i failures, with the random number %d, the wait is %i ms', (failures, random, expected) => {
  expect(backoffDelay(failures, { initialMs: 200, maxMs: 5000 }, random)).toBe(expected);
});

test('a pause ends when its signal aborts, or has aborted', async () => {
  const abort = new AbortController();
  const paused = pause(3_600_000, abort.signal);
  abort.abort();
  await expect(Promise.all([paused, pause(3_600_000, abort.signal)])).resolves.toHaveLength(2);
});

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** Makes a hedged request. Each try ends after its own delay, with its number or with an error. */
function tries(...plans: { afterMs: number; fails?: boolean }[]) {
  const signals: AbortSignal[] = [];
  const request = (signal: AbortSignal): Promise<number> => {
    const number = signals.push(signal);
    const { afterMs, fails } = plans[Math.min(number, plans.length) - 1];
    return new Promise((resolve, reject) => {
      setTimeout(() => (fails ? reject(new Error(`Try ${number} failed`)) : resolve(number)), afterMs);
    });
  };
  const outcome = hedged(request, 2000).catch((error: Error) => error.message);
  return { signals, outcome };
}

test.each([
  ['a quick answer needs one try', [{ afterMs: 10 }], 1, 1],
  ['a slow first try is not given up', [{ afterMs: 7000 }], 1, 3],
  ['a second try overtakes a dead connection', [{ afterMs: 30_000, fails: true }, { afterMs: 10 }], 2, 2],
  ['a later failure does not end a try that runs', [{ afterMs: 3000 }, { afterMs: 10, fails: true }], 1, 2],
  ['a quick failure is not repeated', [{ afterMs: 10, fails: true }], 'Try 1 failed', 1],
  ['it ends when all tries have failed', [{ afterMs: 30_000, fails: true }], 'Try 4 failed', 4],
])('a hedged request: %s', async (_, plans, expected, count) => {
  const { signals, outcome } = tries(...plans);
  await jest.runAllTimersAsync();
  expect(await outcome).toBe(expected);
  expect(signals.map(({ aborted }) => aborted)).toEqual(Array(count).fill(true));
});
