import { z } from 'zod';
import { type FieldSchema, toFieldSchema } from '../../../../lib/api/schema/openapi';
import { clusterKind } from '../../../../lib/api/v1/cluster/kind';
import { parsePlatformSettings } from '../../../../lib/api/v1/platform/settings';
import { tenantKind } from '../../../../lib/api/v1/tenant/kind';
import { exampleManifests } from '../../../support/synth';

function listFields(schema: FieldSchema, path: string): { path: string; field: FieldSchema; required: boolean }[] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    { path: `${path}.${name}`, field, required: schema.required?.includes(name) ?? false },
    ...listFields(field.items ?? field, `${path}.${name}`),
  ]);
}

describe.each([clusterKind, tenantKind])('the CRD of $kind', (kind) => {
  const { spec, status } = (kind.crd().spec as any).versions[0].schema.openAPIV3Schema.properties;

  test('describes every field', () => {
    const fields = [...listFields(spec, 'spec'), ...listFields(status, 'status')];
    expect(fields.length).toBeGreaterThan(20);
    const bare = fields.filter(({ field }) => !field.description || field.description.startsWith('Default'));
    expect(bare.map(({ path }) => path)).toEqual([]);
  });

  test('states every default, and fills in none', () => {
    for (const { field, required } of listFields(spec, 'spec')) {
      expect(field.description?.includes(' Default: ')).toBe(!required);
      expect(field).not.toHaveProperty('default');
    }
  });
});

test.each(exampleManifests())('the example $metadata.name is valid', (manifest) => {
  expect((manifest.kind === clusterKind.kind ? clusterKind : tenantKind).validate(manifest)).toEqual([]);
});

test('a check with no matching CEL rule cannot be put into a CRD', () => {
  expect(() => toFieldSchema(z.object({ a: z.string().refine(Boolean) }))).toThrow('withRules');
});

test.each([
  [undefined, 'HOWDAH_PLATFORM is not set'],
  ['{', 'HOWDAH_PLATFORM is not JSON'],
  ['{"clusterName":"prod","registry":"https://r"}', 'registry = "https://r": must be a registry'],
])('the platform settings %j are refused', (json, message) => {
  expect(() => parsePlatformSettings(json)).toThrow(message);
});
