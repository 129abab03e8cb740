import { readdir } from 'node:fs/promises';
import path from 'node:path';
import type { Instance } from '../instance';
import { readControlData } from '../server/control-data';
import type { Session } from '../sql/session';
import { type Parameters, parseIntegerSetting } from './settings';

// PostgreSQL does not start if this setting is lower than the number of prepared transactions in its data and its WAL.

const SETTING = 'max_prepared_transactions';

/** Returns the override that keeps the setting high enough when this stopped server is started to be promoted. */
export async function getPreparedTransactionOverrides({ dataDir, configuration }: Instance): Promise<Parameters> {
  const { state, minimums } = await readControlData(dataDir);
  const wanted = parseIntegerSetting(configuration.parameters[SETTING]);
  const former = minimums.find(([name]) => name === SETTING)?.[1] ?? 0;
  if (wanted >= former) return {};
  // A primary's clean shutdown leaves a file for each prepared transaction. After any other stop, more may be in the
  // WAL.
  const fits = state === 'shut down' && (await readdir(path.join(dataDir, 'pg_twophase'))).length <= wanted;
  return fits ? {} : { [SETTING]: former };
}

/** Returns a message if too many transactions are prepared for a restart to lower the setting to the spec's value. */
export async function findPreparedTransactionsError(
  { configuration }: Instance,
  pendingRestart: readonly string[],
  session: Session,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!pendingRestart.includes(SETTING)) return undefined;
  const wanted = parseIntegerSetting(configuration.parameters[SETTING]);
  const { count } = await session.row<{ count: number }>('select count(*)::int from pg_prepared_xacts', signal);
  if (count <= wanted) return undefined;
  return (
    `${SETTING} cannot fall to ${wanted} while more transactions than that are prepared. ` +
    'End those in pg_prepared_xacts with COMMIT PREPARED or ROLLBACK PREPARED, or put the setting back in spec.parameters.'
  );
}
