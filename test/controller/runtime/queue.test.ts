import { WorkQueue } from '../../../controller/runtime/queue';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const pass = (ms = 1) => jest.advanceTimersByTimeAsync(ms);

function createQueue(concurrency: number) {
  const started: string[] = [];
  const finishers = new Map<string, () => void>();
  const work = (key: string) => new Promise<void>((resolve) => (started.push(key), finishers.set(key, resolve)));
  const queue = new WorkQueue(work, { concurrency, backoff: { initialMs: 1000, maxMs: 4000 } });
  const finish = (key: string) => (finishers.get(key)!(), pass());
  return { queue, started, finish };
}

test('each key is queued once, and waits in order for the start and for a free worker', async () => {
  const { queue, started, finish } = createQueue(2);
  for (const key of ['a', 'b', 'a', 'c', 'c']) queue.add(key);
  await pass();
  expect([started, queue.depth]).toEqual([[], 3]);
  queue.start();
  await pass();
  expect(started).toEqual(['a', 'b']);
  await finish('b');
  expect(started).toEqual(['a', 'b', 'c']);
});

test('a key that is added while it runs is run once more afterwards, and blocks no other key', async () => {
  const { queue, started, finish } = createQueue(2);
  queue.start();
  queue.add('a');
  await pass();
  for (const key of ['a', 'a', 'b']) queue.add(key);
  await pass();
  expect(started).toEqual(['a', 'b']);
  await finish('a');
  await finish('a');
  expect(started).toEqual(['a', 'b', 'a']);
});

test('the soonest timer wins, and a very late one does not fire at once', async () => {
  const { queue, started, finish } = createQueue(2);
  queue.start();
  for (const delay of [5000, 1000, 3000]) queue.addAfter('a', delay);
  queue.addAfter('b', 2 ** 40);
  await pass(1010);
  expect(started).toEqual(['a']);
  await finish('a');
  await pass(10_000);
  expect(started).toEqual(['a']);
});

test('retries wait longer each time, up to the ceiling, until they are forgotten', async () => {
  const { queue, started, finish } = createQueue(1);
  queue.start();
  const expectRetryWithin = async (full: number) => {
    const before = started.length;
    queue.retry('a');
    await pass(full / 2 - 1);
    expect(started).toHaveLength(before);
    await pass(full / 2 + 10);
    expect(started).toHaveLength(before + 1);
    await finish('a');
  };
  for (const full of [1000, 2000, 4000, 4000]) await expectRetryWithin(full);
  queue.forget('a');
  await expectRetryWithin(1000);
});

test('a drain waits for the running keys, and starts no other', async () => {
  const { queue, started, finish } = createQueue(1);
  queue.start();
  queue.add('a');
  queue.add('b');
  queue.addAfter('c', 10);
  await pass();
  let drained = false;
  void queue.drain().then(() => (drained = true));
  await pass(100);
  expect([drained, queue.longestRunningMs]).toEqual([false, 101]);
  await finish('a');
  expect([drained, started, jest.getTimerCount()]).toEqual([true, ['a'], 0]);
});

test('urgent keys go first, even if they were already waiting, but every fourth turn goes to the oldest key', async () => {
  const { queue, started, finish } = createQueue(1);
  for (const key of 'abc') queue.add(key);
  for (const key of 'cWXYZ') queue.add(key, { urgent: true });
  queue.start();
  await pass();
  for (let turn = 0; turn < 7; turn++) await finish(started.at(-1)!);
  expect(started.join('')).toBe('cWXaYZb');
});

test('keys that are being retried leave half of the workers to the others', async () => {
  const { queue, started, finish } = createQueue(4);
  queue.start();
  for (const key of 'abcd') queue.retry(key);
  await pass(1010);
  expect(started).toHaveLength(2);
  queue.add('healthy');
  await pass();
  expect(started.slice(2)).toEqual(['healthy']);
  await finish(started[0]!);
  await finish(started[1]!);
  expect(started.toSorted()).toEqual([...'abcd', 'healthy']);
});
