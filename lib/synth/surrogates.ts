import { type FieldPath, formatFieldPath } from '../api/schema/field-path';
import type { FieldError } from '../api/schema/validation';

const LONE_SURROGATE = /\p{Surrogate}/u;

/** How a lone surrogate appears in the written YAML. */
export const ESCAPED_SURROGATE = /\\ud[89a-f]/;

/**
 * Finds the keys and strings that hold half of a UTF-16 surrogate pair, which no encoding that Kubernetes reads can
 * represent.
 */
export function findLoneSurrogates(value: unknown, path: FieldPath = []): FieldError[] {
  if (typeof value === 'string') return LONE_SURROGATE.test(value) ? [buildSurrogateError(path, value)] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const below = [...path, Array.isArray(value) ? Number(key) : key];
    return LONE_SURROGATE.test(key) ? [buildSurrogateError(below, undefined)] : findLoneSurrogates(child, below);
  });
}

function buildSurrogateError(path: FieldPath, value: unknown): FieldError {
  const problem = 'holds half of a character, as when a text is cut in the middle of an emoji';
  return { field: formatFieldPath(path), value, problem, fix: 'Remove it, or cut the text between two characters.' };
}
