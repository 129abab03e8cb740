import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../schema/openapi';
import { compareQuantities } from '../../schema/quantity';

/**
 * Finds the deepest fields that differ. A list counts as one value.
 *
 * @param quantityFields The fields that are compared as amounts, so that `1024Mi` to `1Gi` is no change.
 */
export function findDifferences(
  before: unknown,
  after: unknown,
  path: string[],
  quantityFields: readonly RegExp[] = [],
): { path: string[]; before: unknown; after: unknown }[] {
  if (isRecord(before) && isRecord(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])];
    return keys.flatMap((key) => findDifferences(before[key], after[key], [...path, key], quantityFields));
  }
  const amounts =
    typeof before === 'string' &&
    typeof after === 'string' &&
    quantityFields.some((pattern) => pattern.test(path.join('.')));
  const same = amounts ? compareQuantities(before, after) === 0 : isDeepStrictEqual(before, after);
  return same ? [] : [{ path, before, after }];
}
