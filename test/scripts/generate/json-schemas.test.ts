import path from 'node:path';
import Ajv from 'ajv';
import fc from 'fast-check';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { KINDS } from '../../../lib/api/v1/kinds';
import { generateJsonSchemas } from '../../../scripts/generate/json-schemas';
import { arbitrarySpecs } from '../../support/spec-arbitraries';
import { exampleManifests, readFolder, smallDatabase } from '../../support/synth';

const parsed = (files: Record<string, string>): Record<string, object> =>
  Object.fromEntries(Object.entries(files).map(([name, json]) => [name, JSON.parse(json)]));
const shipped = parsed(readFolder(path.join(__dirname, '../../../schemas')));

// In strict mode, a keyword that JSON Schema lacks is an error.
const ajv = new Ajv({ strict: true, strictRequired: false, allowUnionTypes: true, keywords: ['patternErrorMessage'] });
for (const [name, schema] of Object.entries(shipped)) ajv.addSchema(schema, name);

function findSchemaError(manifest: object): string | undefined {
  return ajv.validate('howdah.json', manifest) ? undefined : ajv.errorsText(ajv.errors?.slice(0, 1));
}

const buildObject = ({ apiVersion, kind }: { apiVersion: string; kind: string }, spec: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'a' },
  spec,
});

test('the shipped schemas are current', () => {
  expect(shipped).toEqual(parsed(generateJsonSchemas()));
});

test('the examples pass, and so do other kinds', () => {
  const manifests = [
    ...exampleManifests(),
    buildObject({ apiVersion: 'apps/v1', kind: 'Deployment' }, { replicas: 1 }),
  ];
  expect(manifests.flatMap((manifest) => findSchemaError(manifest) ?? [])).toEqual([]);
});

test.each([
  [{ replicas: 3 }, 'spec must NOT have additional properties'],
  [{ instances: 21 }, 'spec/instances must be <= 20'],
  [{ version: 14.1 }, 'spec/version must be string'],
  [{ version: '11' }, 'spec/version must match'],
  [{ storage: {} }, "must have required property 'size'"],
  [{ storage: { size: '10GB' } }, 'spec/storage/size must match'],
  [{ deletionPolicy: 'delete' }, 'must be equal to one of the allowed values'],
])('an editor marks %j', (spec, expected) => {
  expect(findSchemaError(buildObject(clusterKind, { ...smallDatabase, ...spec }))).toContain(expected);
});

test.each(KINDS)('an editor marks no valid $kind', (kind) => {
  const manifests = fc.sample(arbitrarySpecs(kind), { seed: 1, numRuns: 200 }).map((spec) => buildObject(kind, spec));
  const valid = manifests.filter((manifest) => kind.validate(manifest).length === 0);
  expect(valid.length).toBeGreaterThan(20);
  expect(valid.flatMap((manifest) => findSchemaError(manifest) ?? [])).toEqual([]);
});
