import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../schema/openapi';
import { compareQuantities } from '../../schema/quantity';

/** The fields whose values are compared as amounts, so that `1024Mi` to `1Gi` is no change. */
const QUANTITY_FIELDS = [/^storage\.(size|autoGrow\.maxSize)$/, /^resources\.\w+\.\w+$/, /^indexAdvisor\.diskBudget$/];

/** The deepest fields that differ. A list is one value. */
export function findDifferences(
  before: unknown,
  after: unknown,
  path: string[],
): { path: string[]; before: unknown; after: unknown }[] {
  if (isRecord(before) && isRecord(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])];
    return keys.flatMap((key) => findDifferences(before[key], after[key], [...path, key]));
  }
  const amounts =
    typeof before === 'string' &&
    typeof after === 'string' &&
    QUANTITY_FIELDS.some((pattern) => pattern.test(path.join('.')));
  const same = amounts ? compareQuantities(before, after) === 0 : isDeepStrictEqual(before, after);
  return same ? [] : [{ path, before, after }];
}
