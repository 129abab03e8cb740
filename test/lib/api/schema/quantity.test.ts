import { compareQuantities, formatBytes, parseQuantity, parseWalSize } from '../../../../lib/api/schema/quantity';
import { parseDuration } from '../../../../lib/api/schema/time';

test.each([
  ['1000m', 1, 0],
  ['700m', '0.7', 0],
  ['2048Mi', '2Gi', 0],
  ['1e3', '1k', 0],
  ['1G', '1Gi', -1],
  ['1Ti', '1023.999Gi', 1],
])('comparing %s with %s gives %d', (left, right, order) => {
  expect(compareQuantities(left, right)).toBe(order);
});

test.each(['', 'Gi', '10GB', '1 Gi'])('%j is not a quantity', (text) => {
  expect(() => parseQuantity(text)).toThrow('is not a quantity');
});

test('bytes are formatted in the largest unit that leaves a whole number', () => {
  expect([0, 1000, 1536 * 2 ** 20, 2 ** 50].map(formatBytes)).toEqual(['0', '1000', '1536Mi', '1024Ti']);
});

test("amounts of WAL take PostgreSQL's units", () => {
  expect(['0', '8kB', '100MB', '1Gi'].map(parseWalSize)).toEqual([0, 8192, 104857600, 1073741824]);
});

test('durations are read as milliseconds', () => {
  expect(['1500ms', '4s', '2m', '30d'].map(parseDuration)).toEqual([1500, 4000, 120000, 2592000000]);
});
