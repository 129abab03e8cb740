import fc from 'fast-check';
import { KEPT_ANNOTATION } from '../../../../lib/api/schema/conversion';
import { defineKind, integer, withOlderVersion, z } from '../../../../lib/schema';

const current = defineKind({
  group: 'test.example.com',
  version: 'v2',
  kind: 'Queue',
  plural: 'queues',
  namespaced: true,
  description: 'A queue.',
  spec: z.strictObject({
    topic: z.string(),
    workers: integer(1, 5, 'Use fewer.').default(1),
    limits: z.strictObject({ size: z.int(), burst: z.int().optional() }).optional(),
  }),
  status: z.object({ phase: z.string() }),
  columns: [{ name: 'Topic', type: 'string', jsonPath: '.spec.topic' }],
});
const withV1 = withOlderVersion(current, {
  version: 'v1',
  spec: z.strictObject({ subject: z.string(), size: z.int().optional() }),
  toCurrent: ({ subject, size }) => ({ topic: subject, limits: size === undefined ? undefined : { size } }),
  fromCurrent: ({ topic, limits }) => ({ subject: topic, size: limits?.size }),
});
const kind = withOlderVersion(withV1, {
  version: 'v1alpha1',
  spec: z.strictObject({ name: z.string() }),
  toCurrent: ({ name }) => ({ topic: name }),
  fromCurrent: ({ topic }) => ({ name: topic }),
});

const queue = (version: string, spec: unknown, annotations?: object) => ({
  apiVersion: `test.example.com/${version}`,
  kind: 'Queue',
  metadata: { name: 'jobs', labels: { team: 'a' }, annotations },
  spec,
  status: { phase: 'Running' },
});
const convert = (object: any, version: string): any =>
  JSON.parse(JSON.stringify(kind.convert(object, `test.example.com/${version}`)));
const full = queue('v2', { topic: 'a', workers: 3, limits: { size: 1, burst: 2 } });

test('a conversion changes the version and the spec, and nothing else', () => {
  const older = queue('v1', { subject: 'a', size: 1 }, { note: 'x' });
  const newer = queue('v2', { topic: 'a', limits: { size: 1 } }, { note: 'x' });
  expect([convert(older, 'v2'), convert(newer, 'v1'), convert(newer, 'v2')]).toEqual([newer, older, newer]);
});

test('no sequence of conversions through older versions loses a field', () => {
  const limits = fc.record({ size: fc.nat(), burst: fc.nat() }, { requiredKeys: ['size'] });
  const workers = fc.integer({ min: 1, max: 5 });
  const specs = fc.record({ topic: fc.string(), workers, limits }, { requiredKeys: ['topic'] });
  fc.assert(
    fc.property(specs, fc.array(fc.constantFrom('v1', 'v1alpha1', 'v2'), { maxLength: 4 }), (spec, way) => {
      expect([...way, 'v2'].reduce(convert, queue('v2', spec))).toEqual(queue('v2', spec));
    }),
    { numRuns: 50 },
  );
});

test.each([
  ['a changed field', { subject: 'b', size: 9 }, { topic: 'b', workers: 3, limits: { size: 9, burst: 2 } }],
  ['a removed section', { subject: 'a' }, { topic: 'a', workers: 3 }],
  ['a part of a spec', { size: 1 }, { workers: 3, limits: { size: 1, burst: 2 } }],
])('%s in an older version keeps the newer fields that remain', (_, spec, expected) => {
  expect(convert({ ...convert(full, 'v1'), spec }, 'v2')).toEqual(queue('v2', expected));
});

test('an object with no spec is converted', () => {
  expect(convert(queue('v1', undefined), 'v2')).toEqual(queue('v2', undefined));
});

describe('an edited annotation', () => {
  const restored = (text: string) => convert(queue('v1', { subject: 'a' }, { [KEPT_ANNOTATION]: text }), 'v2');

  test.each(['{', '{}', '[1,[2],[[3],4]]', '[[["topic"],"b"]]', '[[[],7]]'])('%s changes nothing', (text) => {
    expect(restored(text)).toEqual(queue('v2', { topic: 'a' }));
  });

  test.each([
    ['[[["workers"],500]]', /newer-fields, spec.workers = 500: must be from 1 to 5.*remove the annotation/],
    ['[[["other"],1]]', /spec.other = 1: is not a known field/],
  ])('%s is refused', (text, message) => {
    expect(() => restored(text)).toThrow(message);
  });
});

test('an unknown version is refused, and so is one that is declared twice', () => {
  expect(() => convert(full, 'v3')).toThrow('Queue has no version "test.example.com/v3"');
  expect(() => withOlderVersion(kind, kind.olderVersions[0] as any)).toThrow('Queue has this version already');
});

test('the CRD stores only the current version, and needs a webhook for the others', () => {
  const service = { namespace: 'ops', name: 'queues-webhook', port: 9443 };
  const { versions, conversion } = kind.crd(service).spec as any;
  expect(versions.map((each: any) => [each.name, each.storage, each.additionalPrinterColumns.length])).toEqual([
    ['v2', true, 2],
    ['v1', false, 1],
    ['v1alpha1', false, 1],
  ]);
  expect(conversion.webhook.clientConfig).toEqual({ service });
  expect(current.crd(service).spec).not.toHaveProperty('conversion');
  expect(() => kind.crd()).toThrow('Install it with a CustomController');
});
