import { digest } from '../../../controller/runtime/canonical';

test.each([
  [{ a: 1, b: { c: 2, d: 3 } }, { b: { d: 3, c: 2 }, a: 1 }, true],
  [{ a: 1, b: undefined, c: null }, { a: 1 }, true],
  [[1, 2], [2, 1], false],
  [{ a: '1' }, { a: 1 }, false],
  [{ a: {} }, {}, false],
])('%j and %j have the same digest: %s', (a, b, same) => {
  expect(digest(a) === digest(b)).toBe(same);
});
