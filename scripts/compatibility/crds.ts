import type { CustomResourceDefinition } from '../../lib/api/schema/kind';
import type { FieldSchema } from '../../lib/api/schema/openapi';
import { compareSchemas, findRemovals } from './compare-schemas';

/** What users of a CRD rely on. */
export interface Definition {
  /** Such as `scope Namespaced` and `shortNames pgc`. */
  readonly traits: readonly string[];
  /** The versions that are served. */
  readonly versions: Readonly<Record<string, { readonly traits: readonly string[]; readonly schema: FieldSchema }>>;
}

interface CrdSpec {
  readonly scope: string;
  readonly names: Readonly<Record<string, string | readonly string[]>>;
  readonly versions: readonly {
    readonly name: string;
    readonly served: boolean;
    readonly subresources?: object;
    readonly additionalPrinterColumns?: readonly { readonly name: string }[];
    readonly schema: { readonly openAPIV3Schema: FieldSchema };
  }[];
}

/** Returns the definition of each CRD, by the CRD's name. */
export function readCrds(crds: readonly CustomResourceDefinition[]): Record<string, Definition> {
  return Object.fromEntries(
    crds.map(({ metadata, spec }) => [metadata.name, readDefinition(spec as unknown as CrdSpec)]),
  );
}

function readDefinition({ scope, names, versions }: CrdSpec): Definition {
  const served = versions
    .filter((version) => version.served)
    .map(({ name, subresources = {}, additionalPrinterColumns = [], schema }) => {
      const traits = [
        ...Object.keys(subresources).map((each) => `subresource ${each}`),
        ...additionalPrinterColumns.map((column) => `column ${column.name}`),
      ];
      return [name, { traits, schema: stripDescriptions(schema.openAPIV3Schema) }] as const;
    });
  const named = Object.entries(names).flatMap(([key, value]) => [value].flat().map((each) => `${key} ${each}`));
  return { traits: [`scope ${scope}`, ...named], versions: Object.fromEntries(served) };
}

/** Removes descriptions and messages, which may be reworded. A default that ends a description is kept. */
export function stripDescriptions({
  description,
  'x-kubernetes-validations': rules,
  ...field
}: FieldSchema): FieldSchema {
  const { properties, items, additionalProperties } = field;
  const stated = /^(?:.* )?Default: (.*)\.$/s.exec(description ?? '')?.[1];
  const children = Object.entries(properties ?? {}).map(([name, child]) => [name, stripDescriptions(child)] as const);
  return {
    ...(stated !== undefined && { default: stated }),
    ...field,
    ...(rules && { rules: rules.map(({ rule }) => rule) }),
    ...(properties && { properties: Object.fromEntries(children) }),
    ...(items && { items: stripDescriptions(items) }),
    ...(additionalProperties && { additionalProperties: stripDescriptions(additionalProperties) }),
  };
}

export function compareCrds(before: Record<string, Definition>, after: Record<string, Definition>): string[] {
  return Object.entries(before).flatMap(([name, old]) => {
    const now = after[name];
    if (!now) return [`${name}: was removed`];
    const versionBreaks = Object.entries(old.versions).flatMap(([version, from]) => {
      const path = `${name}/${version}`;
      const to = now.versions[version];
      if (!to) return [`${path}: is no longer served`];
      return [...findRemovals(path, from.traits, to.traits), ...compareSchemas(path, from.schema, to.schema)];
    });
    return [...findRemovals(name, old.traits, now.traits), ...versionBreaks];
  });
}
