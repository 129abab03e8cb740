import pino from 'pino';
import { SupervisedFeature } from '../../../agent/supervisor/supervised-feature';

let feature: SupervisedFeature;

beforeEach(async () => {
  jest.useFakeTimers();
  const definition = { name: 'example', phase: 'pod', create: () => ({}) } as const;
  feature = new SupervisedFeature(definition, { log: pino({ enabled: false }), recordFailure: () => undefined });
  await feature.start(definition.create);
});
afterEach(() => jest.useRealTimers());

async function errorAfter(ms: number): Promise<string | undefined> {
  await jest.advanceTimersByTimeAsync(ms);
  feature.refresh();
  return feature.error;
}

test('the error of a hook that is not called again is reported for two minutes', async () => {
  await feature.callAsync('beforePromotion', () => Promise.reject(new Error('statfs failed')));
  expect(await errorAfter(119_000)).toBe('statfs failed');
  expect(await errorAfter(1000)).toBeUndefined();
});

test('a hook that hangs is no longer waited for, and is reported for as long as it hangs', async () => {
  const called = feature.callAsync('reconcile', () => new Promise(() => undefined));
  expect(await errorAfter(600_000)).toMatch(/reconcile hook gave no answer/);
  expect(await called).toBeUndefined();
});

test('a slow hook with no time limit is waited for, and is not reported as a failure', async () => {
  const slow = () => new Promise((resolve) => setTimeout(resolve, 100_000, 'done'));
  const called = feature.callAsync('afterHalt', slow, { hasTimeLimit: false });
  expect(await errorAfter(100_000)).toBeUndefined();
  expect(await called).toBe('done');
});
