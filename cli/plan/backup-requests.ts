import { isDeepStrictEqual } from 'node:util';
import { backupKind } from '../../lib/api/backup';
import type { Manifest } from '../../lib/checks';
import { buildSpecOutcome, type Outcome, type Pair } from './outcome';

export function planBackupRequest({ before, after }: Pair<Manifest>): Outcome {
  if (!before) return buildSpecOutcome('Nothing', 'One backup is taken.');
  if (!after) return buildSpecOutcome('Nothing', 'The request goes. Its backup stays in the store.');
  if (isDeepStrictEqual(before.spec, after.spec)) return { changes: [] };
  return buildSpecOutcome('Refused', `The spec ${backupKind.definition.changeRules?.[0]?.message}`);
}
