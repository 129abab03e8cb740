import { ContactPoller } from '../../../../../controller/cluster/features/failover-contact/contact-poller';
import type { Pod } from '../../../../../kube/resources';

const key = { namespace: 'shop', name: 'db' };
const pods: Pod[] = ['db-0', 'db-1'].map((name) => ({ metadata: { name, namespace: 'shop' } }));

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('only a changed answer causes a reconciliation, and a silent agent does not count as cut off', async () => {
  const answers: Record<string, boolean | undefined> = { 'db-0': true, 'db-1': undefined };
  const ask = jest.fn((pod: Pod) => Promise.resolve(answers[pod.metadata.name]));
  const onChange = jest.fn();
  const poller = new ContactPoller(onChange, ask);
  expect(poller.follow(key, pods)).toBeUndefined();

  await jest.advanceTimersByTimeAsync(600_000);
  expect([poller.follow(key, pods), onChange.mock.calls.length]).toEqual([[], 1]);

  answers['db-0'] = false;
  await jest.advanceTimersByTimeAsync(600_000);
  expect([poller.follow(key, pods), onChange.mock.calls.length]).toEqual([['db-0'], 2]);
  expect(poller.follow(key, pods.slice(1))).toEqual([]);

  poller.forget(key);
  ask.mockClear();
  await jest.advanceTimersByTimeAsync(600_000);
  expect(ask).not.toHaveBeenCalled();
});
