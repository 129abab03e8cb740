import { Memo } from '../../../controller/runtime/memo';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function computedBy(memo: Memo<undefined>, keys: string, pauseMs = 0): string {
  let computed = '';
  for (const key of keys) {
    memo.get(key, () => void (computed += key));
    jest.advanceTimersByTime(pauseMs);
  }
  return computed;
}

test('what is in use stays, and the rest gives way to newer entries', () => {
  expect(computedBy(new Memo({ entries: 2 }), 'abacadaeab')).toBe('abcdeb');
});

test('what is in use stays, and the rest goes with time', () => {
  expect(computedBy(new Memo({ unusedMs: 1000 }), 'abaaaaab', 900)).toBe('abb');
});
