import type { FieldSchema } from './openapi';

/** The keys and indexes that lead to a field. */
export type FieldPath = readonly PropertyKey[];

/** Such as `spec.access[0].role` or `metadata.labels["example.com/team"]`. */
export function formatFieldPath(path: FieldPath): string {
  return path
    .map((part) => (typeof part === 'string' && /^[\w-]+$/.test(part) ? `.${part}` : `[${JSON.stringify(part)}]`))
    .join('')
    .replace(/^\./, '');
}

/** Parses a field's name, such as `spec.access[0].role`. */
export function parseFieldPath(name: string): FieldPath {
  const parts = name.matchAll(/\[(\d+|"(?:[^"\\]|\\.)*")\]|[\w-]+/g);
  return [...parts].map(([word, json]) => (json === undefined ? word : (JSON.parse(json) as string | number)));
}

export function getValueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce((value, part) => (value as Record<PropertyKey, unknown> | undefined)?.[part], root);
}

export function getSchemaAt(root: FieldSchema | undefined, path: FieldPath): FieldSchema | undefined {
  return path.reduce<FieldSchema | undefined>((field, part) => {
    if (!field?.properties) return field?.items ?? field?.additionalProperties;
    return Object.hasOwn(field.properties, part) ? field.properties[String(part)] : undefined;
  }, root);
}
