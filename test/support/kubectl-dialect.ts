/**
 * Specs that Kubernetes' parser accepts and YAML 1.2 does not. Each case has a title, the YAML and the parsed value.
 */
export const readByKubectl: [string, string, object][] = [
  ['an alias as a key', '  a: &k key\n  *k: v\n  b: 1\n', { a: 'key', key: 'v', b: 1 }],
  ['the same above a map', '  a: &k key\n  *k:\n    c: 1\n  b: 1\n', { a: 'key', key: { c: 1 }, b: 1 }],
  ['the same in braces', '  a: &k key\n  b: {*k: v, c: 1}\n', { a: 'key', b: { key: 'v', c: 1 } }],
  ['the same in a list', '  a: &k key\n  b:\n  - *k: |\n      x\n    c: 1\n', { a: 'key', b: [{ key: 'x\n', c: 1 }] }],
  ['text that only looks like one', '  a: "*k: x"\n  b: |\n    *k: x\n  # *k: x\n', { a: '*k: x', b: '*k: x\n' }],
  ['a list that is not indented', '  a: [\n  1,\n2\n]\n  b: x\n  c: 1\n', { a: [1, 2], b: 'x', c: 1 }],
  ['a list that is indented with tabs', '  a: [\n\t1\n  ]\n', { a: [1] }],
  ['quoted JSON that is not indented', `  a: '{\n  "x": 1\n}'\n  b: x\n  c: 1\n`, { a: '{ "x": 1 }', b: 'x', c: 1 }],
  ['a comment right after a comma', '  a: [1,#one\n    2]\n', { a: [1, 2] }],
  ['an escaped apostrophe', `  "it\\'s": "a\\\\'b\\'"\n  b: 1\n`, { "it's": "a\\'b'", b: 1 }],
  ['a dash as an item', '  a: [-, cat, -]\n', { a: ['-', 'cat', '-'] }],
  ['a line separator in quotes', '  a: "x\u2028y"\n', { a: 'x\u2028y' }],
];

/**
 * Specs that YAML 1.2 accepts and Kubernetes' parser does not. Each case has a title, the YAML and the error of
 * `validate`.
 */
export const refusedByKubectl: [string, string, RegExp][] = [
  ['a line separator with no quotes', '  a: x\u2028y\n', /U\+2028 for a line break/],
  ['one in a block', '  a: |\n    x\u2029y\n', /U\+2029 for a line break/],
  ['one in a comment', '  a: 1 # x\x85y\n', /U\+0085 for a line break/],
  ['a noncharacter', '  a: x\uFFFFy\n', /U\+FFFF/],
  ['an anchor with a dot', '  a: &k.b 1\n  b: *k.b\n', /only letters, digits/],
];
