import {
  createTranslator,
  expandVariables,
  resolveVariables,
  type ValueSources,
} from '../../../sandbox/node/container-environment';

describe('createTranslator', () => {
  const mounts = new Map([
    ['/tmp', '/var/tmp/pod/tmp'],
    ['/data/', '/volumes/a'],
    ['/data/wal', '/volumes/b'],
  ]);

  test.each([
    ['/data', '/volumes/a'],
    ['/data/pg', '/volumes/a/pg'],
    ['/data/wal/0001', '/volumes/b/0001'],
    ['/data/walk', '/volumes/a/walk'],
    ['--folder=/tmp/x', '--folder=/var/tmp/pod/tmp/x'],
    ['cp "/data/a" /tmp;', 'cp "/volumes/a/a" /var/tmp/pod/tmp;'],
    ['/database', '/database'],
    ['/var/tmp', '/var/tmp'],
    ['$(ROOT)/data', '$(ROOT)/data'],
    ['0.0.0.0', '127.70.1.1'],
    ['--bind=0.0.0.0:8080', '--bind=127.70.1.1:8080'],
    ['0.0.0.0/0', '0.0.0.0/0'],
    ['10.0.0.0', '10.0.0.0'],
  ])('%s becomes %s', (text, expected) => {
    expect(createTranslator(mounts, '127.70.1.1')(text)).toBe(expected);
  });

  test('changes nothing for a pod with no mounts and a network of its own', () => {
    expect(createTranslator(new Map())('/data 0.0.0.0')).toBe('/data 0.0.0.0');
  });
});

test.each([
  ['$(A):$(A)', '1:1'],
  ['$(B)', '$(B)'],
  ['$$(A)', '$(A)'],
  ['$$$(A)', '$1'],
  ['$A ${A} $(A', '$A ${A} $(A'],
])('expandVariables turns %s into %s', (text, expected) => {
  expect(expandVariables(text, new Map([['A', '1']]))).toBe(expected);
});

describe('resolveVariables', () => {
  const sources: ValueSources = {
    secret: (name) => (name === 'login' ? new Map([['password', Buffer.from('/data$(A)')]]) : undefined),
    configMap: () => undefined,
    field: () => '',
  };
  const variables = (container: object) =>
    Object.fromEntries(
      resolveVariables({ name: 'c', ...container }, sources, createTranslator(new Map([['/data', '/v']]))),
    );

  test('translates literal values, expands earlier variables only, and leaves data alone', () => {
    const env = [
      { name: 'A', value: '/data/$(B)' },
      { name: 'B', value: '$(A)/x' },
      { name: 'C', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } },
    ];
    expect(variables({ env, envFrom: [{ prefix: 'DB_', secretRef: { name: 'login' } }] })).toEqual({
      A: '/v/$(B)',
      B: '/v/$(B)/x',
      C: '/data$(A)',
      DB_password: '/data$(A)',
    });
  });

  test('a missing key is an error unless it is optional', () => {
    const env = (optional: boolean) => [
      { name: 'A', valueFrom: { secretKeyRef: { name: 'login', key: 'x', optional } } },
    ];
    expect(variables({ env: env(true) })).toEqual({});
    expect(() => variables({ env: env(false) })).toThrow('key "x" of secret "login" not found');
  });
});
