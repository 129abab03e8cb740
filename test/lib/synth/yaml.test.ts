import fc from 'fast-check';
import { parseAllDocuments } from 'yaml';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { toYamlStream } from '../../../lib/synth/yaml';
import { exampleManifests, trickyStrings } from '../../support/synth';

const signs = [...'aenE01 -:.#%"\'\\\t\n\r/_{[,&*!|>?@\u0085\u2028é', 'true', 'null', '---', '...', 'inf'];
const text = fc.oneof(
  fc.constantFrom(...Object.values(trickyStrings), 'false', 'False', 'e12345', 'falsey', '__proto__', 'constructor'),
  fc.string({ unit: fc.constantFrom(...signs), maxLength: 8 }),
  fc.stringMatching(/^[a-z][\w./:-]{0,8}$/),
  fc.stringMatching(/^[eE][-+_.]?\d{0,6}$/),
  fc.constantFrom('k'.repeat(1100), '\0'.repeat(149), `${'long text '.repeat(20)}"`),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    { arbitrary: text, weight: 4 },
    fc.oneof(fc.integer(), fc.double(), fc.constantFrom(0, -0, true, false, null)),
    { arbitrary: fc.array(tie('value'), { maxLength: 3 }), weight: 2 },
    { arbitrary: fc.dictionary(text, tie('value'), { maxKeys: 3, noNullPrototype: true }), weight: 3 },
  ),
}));

describe.each(['1.1', '1.2'] as const)('under YAML %s', (version) => {
  const readBack = (documents: unknown[]): unknown[] =>
    parseAllDocuments(toYamlStream(documents), { version }).map((document) => document.toJS());

  test('any documents read back as they were written', () => {
    fc.assert(
      fc.property(fc.array(value, { maxLength: 3 }), (values) => {
        const documents = values.map((data) => ({ data }));
        expect(readBack(documents)).toEqual(documents);
      }),
      { numRuns: 1000 },
    );
  });

  test('the examples and a CRD read back as they were written', () => {
    const manifests = [...exampleManifests(), clusterKind.crd()];
    expect(readBack(manifests)).toEqual(manifests);
  });

  test.each(['on', 'no', 'y', '~', '0777', '0o7', '1e3', '12:30', '=', '<<', '2026-03-01'])(
    '%s stays a string, as a key and as a value',
    (text) => {
      expect(toYamlStream([[text]])).toBe(`- "${text}"\n`);
      expect(readBack([{ [text]: text }])).toEqual([{ [text]: text }]);
    },
  );
});

test('an object that is used twice is written twice, with no anchor', () => {
  const labels = { app: 'web' };
  expect(toYamlStream([{ first: labels, second: labels }])).toBe('first:\n  app: web\nsecond:\n  app: web\n');
});

test('an undefined field is left out', () => {
  expect(toYamlStream([{ kept: 1, dropped: undefined }])).toBe('kept: 1\n');
});
