import { isDeepStrictEqual } from 'node:util';
import { type FieldSchema, isRecord } from '../api/schema/openapi';

/**
 * The same value with no `{}` in it, as far as its schema has another way to say that. When a server-side apply takes
 * the last field out of an object and still names the object, the API server makes it null, and then refuses it.
 * A list is replaced as a whole, so its items are safe. What the schema does not know is left for validation to find.
 */
export function withoutEmptySections(value: unknown, field: FieldSchema | undefined): unknown {
  if (!field || !isRecord(value)) return value;
  let result = value;
  for (const name of Object.keys(value)) {
    const child = withoutEmptySections(value[name], field.properties?.[name]);
    if (child === value[name] && child !== undefined) continue;
    // Most specs have no empty section, and are not copied.
    result = { ...result, [name]: child };
    if (child === undefined) delete result[name];
  }
  if (Object.keys(result).length > 0) return result;
  if (isDeepStrictEqual(field.default, {})) return undefined;
  // The section's presence means something, as with `backup`, so the section stays and states one of its defaults.
  const stated = Object.entries(field.properties ?? {}).find(
    ([, child]) => child.default !== undefined && !isRecord(child.default),
  );
  return stated ? { [stated[0]]: structuredClone(stated[1].default) } : {};
}
