import { covers, type FieldSet, splitExtraFields, union } from '../../../controller/runtime/field-sets';

const TCP_80 = 'k:{"port":80,"protocol":"TCP"}';
const UDP_80 = 'k:{"port":80,"protocol":"UDP"}';
const port = { '.': {}, 'f:port': {} };

test.each<[string, FieldSet, unknown, boolean]>([
  ['every field', { 'f:a': {}, 'f:b': {} }, { a: 1, b: false }, true],
  ['a lost field', { 'f:a': {} }, { a: 1, b: false }, false],
  ['a lost map', { 'f:a': {} }, { a: 1, b: { c: 1 } }, false],
  ['a lost empty selector', { 'f:a': {} }, { a: 1, b: {} }, false],
  ['a value that is owned atomically', { 'f:a': {} }, { a: [{ b: 1 }] }, true],
  ['members that are not set', { 'f:a': {} }, { a: 1, b: undefined, c: null }, true],
  ['an item with a defaulted key', { [TCP_80]: port }, [{ port: 80 }], true],
  ['an item of another protocol', { [UDP_80]: port }, [{ port: 80 }], false],
  ['a lost item', { [TCP_80]: port }, [{ port: 80 }, { port: 81 }], false],
  ["an item's lost field", { [TCP_80]: port }, [{ port: 80, name: 'web' }], false],
  ['a set', { 'v:"a"': {} }, ['a'], true],
  ["a set's lost member", { 'v:"a"': {} }, ['a', 'b'], false],
])('covers: %s', (_name, fields, value, expected) => {
  expect(covers(fields, undefined, value)).toBe(expected);
});

test.each<[string, FieldSet | undefined, boolean]>([
  ['that nobody owns', undefined, true],
  ['whose items others own, which makes those items extra', { 'f:b': { [TCP_80]: port } }, true],
  ['that another manager owns atomically', { 'f:b': {} }, false],
])('covers: an empty list %s', (_name, theirs, expected) => {
  expect(covers({ 'f:a': {} }, theirs, { a: 1, b: [] })).toBe(expected);
});

describe('extra fields', () => {
  const theirs = { 'f:ports': { [TCP_80]: { 'f:name': {} }, [UDP_80]: port }, 'f:type': {} };
  const desired = { ports: [{ port: 80 }] };

  test('are the items added to a declared list', () => {
    expect(splitExtraFields(theirs, desired, false)).toEqual({
      kept: { 'f:ports': { [TCP_80]: { 'f:name': {} } }, 'f:type': {} },
      extra: { 'f:ports': { [UDP_80]: port } },
    });
  });

  test('are everything undeclared, when exclusive', () => {
    expect(splitExtraFields(theirs, desired, true)).toEqual({ kept: {}, extra: theirs });
  });

  test.each([true, false])('and the kept fields together make up all fields (exclusive: %s)', (exclusive) => {
    const { kept, extra } = splitExtraFields(theirs, desired, exclusive);
    expect(union(kept, extra)).toEqual(theirs);
  });
});
