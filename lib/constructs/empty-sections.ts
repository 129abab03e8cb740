import { isDeepStrictEqual } from 'node:util';
import { type FieldSchema, isRecord } from '../api/schema/openapi';

/**
 * Returns the same value without `{}`, wherever the schema has another way to say the same. When a server-side apply
 * removes the last field of an object but still names the object, the API server turns the object into null and then
 * refuses it. A list is replaced as a whole, so its items are safe. Unknown fields are kept, so that validation reports
 * them.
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
  // An empty section such as `backup: {}` turns a feature on, so the section is kept and given one of its defaults.
  const stated = Object.entries(field.properties ?? {}).find(
    ([, child]) => child.default !== undefined && !isRecord(child.default),
  );
  return stated ? { [stated[0]]: structuredClone(stated[1].default) } : {};
}
