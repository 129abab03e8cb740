import fc from 'fast-check';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { toYaml } from '../../../lib/synth/yaml';
import { YamlWriter } from '../../../lib/synth/yaml-writer';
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
    fc.oneof(fc.integer(), fc.double(), fc.constantFrom(0, -0, true, false, null, undefined, new Date(0))),
    { arbitrary: fc.array(tie('value'), { maxLength: 3 }), weight: 2 },
    { arbitrary: fc.dictionary(text, tie('value'), { maxKeys: 3, noNullPrototype: true }), weight: 3 },
  ),
}));

test('any documents are written just as the library writes them', () => {
  const writer = new YamlWriter();
  fc.assert(
    fc.property(fc.array(value, { maxLength: 3 }), (documents) => {
      expect(writer.write(documents)).toBe(documents.map(toYaml).join('---\n'));
    }),
    { numRuns: 1000 },
  );
});

test('so are the examples, and a CRD', () => {
  const manifests = [...exampleManifests(), clusterKind.crd()];
  expect(new YamlWriter().write(manifests)).toBe(manifests.map(toYaml).join('---\n'));
});
