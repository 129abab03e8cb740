import { isDeepStrictEqual } from 'node:util';
import { backupKind } from '../../lib/api/v1/backup';
import type { Manifest } from '../../lib/checks';
import { type Outcome, type Pair, wholly } from './outcome';

export function planBackupRequest({ before, after }: Pair<Manifest>): Outcome {
  if (!before) return wholly('Nothing', 'One backup is taken.');
  if (!after) return wholly('Nothing', 'The request goes. Its backup stays in the store.');
  if (isDeepStrictEqual(before.spec, after.spec)) return { changes: [] };
  return wholly('Refused', `The spec ${backupKind.definition.changeRules?.[0]?.message}`);
}
