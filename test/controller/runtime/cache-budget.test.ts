import { CacheBudget } from '../../../controller/runtime/cache-budget';
import type { KubeClient, WatchEvent } from '../../../kube/client';
import { Informer } from '../../../kube/informer';
import type { KubeObject } from '../../../kube/objects';
import { ConfigMap } from '../../../kube/resources';

const object = (namespace: string, name: string, bytes: number) => ({
  metadata: { namespace, name },
  data: 'x'.repeat(bytes),
});

function setUp() {
  const budget = new CacheBudget({ bytesFor: () => 100_000, ready: () => Promise.resolve() });
  const exceeded: string[] = [];
  budget.onExceeded = (namespace) => exceeded.push(namespace);
  return { budget, exceeded, gate: budget.createGate(), other: budget.createGate() };
}

test('the caches share the allowance of a namespace, and other namespaces keep theirs', () => {
  const { budget, exceeded, gate, other } = setUp();
  expect(gate.admit(object('a', 'one', 60_000))).toBe(true);
  expect(other.admit(object('a', 'two', 60_000))).toBe(false);
  expect(other.admit(object('a', 'three', 60_000))).toBe(false);
  expect(other.admit(object('b', 'two', 60_000))).toBe(true);
  expect([budget.isExceeded('a'), budget.isExceeded('b'), exceeded]).toEqual([true, false, ['a']]);
});

test('any number of objects stays within the budget, however small they are', () => {
  const { budget, gate } = setUp();
  const admitted = Array.from({ length: 1000 }, (_, n) => gate.admit(object('a', `n${n}`, 0))).filter(Boolean);
  expect(admitted.length).toBeLessThan(200);
  expect(budget.usedBytes('a')).toBeLessThanOrEqual(100_000);
});

test('a new version of an object replaces the old one in the budget, and a deletion or a stopped cache frees its share', () => {
  const { budget, gate, other } = setUp();
  for (const bytes of [60_000, 90_000, 10]) expect(gate.admit(object('a', 'one', bytes))).toBe(true);
  other.admit(object('a', 'two', 10));
  gate.release(object('a', 'one', 10));
  other.close();
  expect(budget.usedBytes('a')).toBe(0);
});

test('a namespace counts as exceeded until a complete list has fitted', () => {
  const { budget, gate } = setUp();
  const kept = object('a', 'kept', 90_000);
  const left = object('a', 'left', 90_000);
  const list = (...objects: (typeof kept)[]) => {
    gate.beginList();
    for (const each of objects) gate.admit(each);
  };
  list(kept, left);
  gate.endList();
  expect([budget.isExceeded('a'), gate.hasRoomAgain()]).toEqual([true, false]);
  gate.release(kept);
  expect([budget.isExceeded('a'), gate.hasRoomAgain()]).toEqual([true, true]);
  list(left);
  expect(budget.isExceeded('a')).toBe(true);
  gate.endList();
  expect([budget.isExceeded('a'), gate.hasRoomAgain()]).toEqual([false, false]);
});

describe('an object that does not fit into a namespace which is half empty', () => {
  const kept = object('a', 'kept', 50_000);
  const large = object('a', 'large', 60_000);

  test('causes no new list until there is room for it', () => {
    const { gate, other } = setUp();
    other.admit(kept);
    expect([gate.admit(large), gate.hasRoomAgain()]).toEqual([false, false]);
    other.release(kept);
    expect(gate.hasRoomAgain()).toBe(true);
  });

  test.each<[string, WatchEvent<KubeObject>['type'], KubeObject, boolean]>([
    ['stays as large', 'MODIFIED', large, false],
    ['is deleted', 'DELETED', large, true],
    ['shrinks', 'MODIFIED', object('a', 'large', 10), true],
    ['is selected no more', 'MODIFIED', { metadata: { ...large.metadata, labels: {} } }, true],
  ])('causes a new list only if there is room after it %s', async (_, type, changed, listsAgain) => {
    const { gate } = setUp();
    let send: (event: WatchEvent<KubeObject>) => void = () => undefined;
    const client = {
      pages: () => [{ resourceVersion: '1', items: [kept, large] }],
      watch: (_: unknown, __: unknown, onEvent: typeof send) => new Promise(() => (send = onEvent)),
    };
    const keep = ({ metadata }: KubeObject) => !metadata.labels;
    const informer = new Informer(client as unknown as KubeClient, ConfigMap, { gate, keep });
    await informer.start();
    expect([informer.size, gate.hasRoomAgain()]).toEqual([1, false]);
    send({ type, object: changed });
    expect(gate.hasRoomAgain()).toBe(listsAgain);
    informer.stop();
  });
});
