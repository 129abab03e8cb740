import { CircuitBreaker } from '../../../controller/runtime/breaker';

function failedAt(times: number[]) {
  const clock = { now: 0 };
  const breaker = new CircuitBreaker({ failures: 3, spanMs: 100, restMs: 1000 }, () => clock.now);
  for (clock.now of times) breaker.recordFailure('key', 'concern', 'why');
  return { breaker, clock };
}

test.each([
  ['too few failures', [0, 500], false],
  ['a burst', [0, 1, 2, 3, 4, 5], false],
  ['enough failures for long enough', [0, 50, 100], true],
  ['a failed trial after the pause', [0, 50, 100, 1200], true],
])('whether the circuit is open after %s', (_name, times, open) => {
  const { breaker } = failedAt(times);
  expect(breaker.findOpenCircuit('key', 'concern')).toEqual(open ? { error: 'why', remainingMs: 1000 } : undefined);
  expect(breaker.openCount).toBe(Number(open));
});

test('an open circuit blocks neither other concerns nor other objects', () => {
  const { breaker } = failedAt([0, 50, 100]);
  expect([breaker.findOpenCircuit('key', 'other'), breaker.findOpenCircuit('other', 'concern')]).toEqual([
    undefined,
    undefined,
  ]);
});

test('an open circuit allows another attempt after its pause', () => {
  const { breaker, clock } = failedAt([0, 50, 100]);
  clock.now = 1100;
  expect(breaker.findOpenCircuit('key', 'concern')).toBeUndefined();
});

test.each<[string, (breaker: CircuitBreaker) => void]>([
  ['a success', (breaker) => breaker.recordSuccess('key', 'concern')],
  ['a reset', (breaker) => breaker.reset('key')],
])('%s starts the count again', (_name, act) => {
  const { breaker } = failedAt([0, 50, 100]);
  act(breaker);
  breaker.recordFailure('key', 'concern', 'why');
  expect(breaker.findOpenCircuit('key', 'concern')).toBeUndefined();
});
