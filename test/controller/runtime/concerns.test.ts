import { CircuitBreaker } from '../../../controller/runtime/breaker';
import { runConcerns } from '../../../controller/runtime/concerns';
import { again, ReconcileError } from '../../../controller/runtime/outcome';
import { ApiError } from '../../../kube/errors';

const sensitiveBreaker = () => new CircuitBreaker({ failures: 1, spanMs: 0, restMs: 1000 }, () => 0);

test('a full disk does not stop the resize that would fix it, and is still reported while its circuit is open', async () => {
  const health = jest.fn(() => Promise.reject(new ReconcileError('DiskFull', 'Raise storage.size.')));
  const resize = jest.fn(async () => undefined);
  const failures = [{ concern: 'health', reason: 'DiskFull', message: 'Raise storage.size.' }];
  const breaker = sensitiveBreaker();

  expect(await runConcerns('key', { health, resize }, breaker)).toMatchObject({ outcome: { kind: 'retry' }, failures });
  expect(await runConcerns('key', { health, resize }, breaker)).toMatchObject({ outcome: again(1000), failures });
  expect([health.mock.calls.length, resize.mock.calls.length]).toEqual([1, 2]);
});

test('a conflict is retried, but is neither reported nor counted by the circuit breaker', async () => {
  const breaker = sensitiveBreaker();
  const racing = () => Promise.reject(new ApiError('PUT', { code: 409, reason: 'Conflict' }));
  expect(await runConcerns('key', { racing }, breaker)).toMatchObject({ outcome: { kind: 'retry' }, failures: [] });
  expect(breaker.openCount).toBe(0);
});
