import { EventFilter } from '../../../controller/runtime/events';

test('a repeated event is dropped for a while, and then counted', () => {
  const filter = new EventFilter();
  expect([0, 999, 1000, 1001].map((now) => filter.admit('uid', 'event', 1000, now))).toEqual([
    1,
    undefined,
    2,
    undefined,
  ]);
  expect([filter.admit('uid', 'other', 1000, 1001), filter.admit('other', 'event', 1000, 1001)]).toEqual([1, 1]);
});

test('an object whose events all differ gets 25 at once, and then one every ten seconds', () => {
  const filter = new EventFilter();
  const admitted = (now: number) =>
    Array.from({ length: 100 }, (_, i) => filter.admit('uid', `${now}/${i}`, 0, now)).filter(Boolean).length;
  expect([0, 5000, 30_000].map(admitted)).toEqual([25, 0, 3]);
});
