import { z } from 'zod';
import { type FieldSchema, toFieldSchema } from '../../../lib/api/schema/openapi';
import { KINDS } from '../../../lib/api/v1/kinds';
import { withoutEmptySections } from '../../../lib/constructs/empty-sections';

/** Lists one spec for each section or map that may be left empty. Each spec holds only that empty section. */
function emptied(field: FieldSchema): object[] {
  const inner = Object.entries(field.properties ?? {})
    .filter(([name, child]) => child.type === 'object' && !['bootstrap', 'standby'].includes(name))
    .flatMap(([name, child]) => emptied(child).map((value) => ({ [name]: value })));
  return field.required?.length ? inner : [{}, ...inner];
}

test.each(KINDS.filter((kind) => emptied(kind.specSchema()).length > 0))(
  'no section of a $kind is written empty, and the spec keeps its meaning',
  (kind) => {
    for (const spec of emptied(kind.specSchema()).map((part) => ({ ...part, ...(kind.namespaced && { a: 1 }) }))) {
      const written = withoutEmptySections(spec, kind.specSchema());
      expect(JSON.stringify([written])).not.toContain('{}');
      expect(kind.withDefaults(written)).toEqual(kind.withDefaults(spec));
    }
  },
);

test('an empty section stays if it is unknown, is in a list, or would mean something else when left out', () => {
  const schema = z.object({
    list: z.array(z.object({})),
    marker: z.object({}).optional(),
    labels: z.record(z.string(), z.string()).default({ a: 'b' }),
  });
  const spec = { list: [{}], marker: {}, labels: {}, misspelt: {} };
  expect(withoutEmptySections(spec, toFieldSchema(schema))).toEqual(spec);
});
