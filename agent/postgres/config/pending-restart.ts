import { isMatchedSetting } from '../../../lib/api/derive/parameters';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { Instance } from '../instance';
import { readControlData } from '../server/control-data';
import type { Session } from '../sql/session';
import { parseIntegerSetting } from './settings';

// A setting that was added to the file and removed again keeps `pending_restart`, although a restart would change
// nothing.
const PENDING_RESTART_QUERY = `
  select name, setting, pending_restart as flagged from pg_settings
  where name = any($1)
    or pending_restart and (source = 'configuration file' or name in (select name from pg_file_settings))
  order by name`;

export type PendingRestart = Pick<InstanceReport, 'pendingRestart' | 'primaryFirst'>;

/** Finds the settings that the running server would change at its next start. */
export async function findPendingRestart(
  { configuration, raisedSettings, dataDir }: Instance,
  session: Session,
  signal: AbortSignal,
): Promise<PendingRestart> {
  type Row = { name: string; setting: string; flagged: boolean };
  const rows = await session.query<Row>({ text: PENDING_RESTART_QUERY, values: [raisedSettings] }, signal);
  const wanted = (name: string): number => parseIntegerSetting(configuration.parameters[name]);
  // A value that the server replaces at its start, such as `transaction_buffers = 0`, is flagged by every reload.
  const hasChanged = ({ name, flagged }: Row): boolean => flagged && configuration.hasChangedSinceStart(name);
  // PostgreSQL knows nothing of the spec's value for a setting that was raised for this start.
  const differsFromSpec = ({ name, setting }: Row): boolean =>
    raisedSettings.includes(name) && wanted(name) !== Number(setting);
  const pendingRestart = rows.filter((row) => hasChanged(row) || differsFromSpec(row)).map(({ name }) => name);
  if (raisedSettings.length === 0 && !pendingRestart.some(isMatchedSetting)) return { pendingRestart };
  const { minimums } = await readControlData(dataDir);
  const lowered = minimums.filter(([name, minimum]) => pendingRestart.includes(name) && wanted(name) < minimum);
  return { pendingRestart, ...(lowered.length > 0 && { primaryFirst: lowered.map(([name]) => name) }) };
}
