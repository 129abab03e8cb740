import { getErrorMessage } from '../../../kube/errors';
import { updateExtension } from '../../postgres/sql/extensions';
import { inEachDatabase, Refusal, type Within } from '../../postgres/sql/superuser-session';

const OUTDATED = 'select name from pg_available_extensions where installed_version <> default_version order by 1';
const MOST_NOTE_CHARACTERS = 1000;

/**
 * What pg_upgrade leaves to do, while the new version serves. All of it can be repeated by the next primary.
 *
 * @returns What could not be done, if anything.
 */
export async function finishUpgrade(
  within: Within,
  major: number,
  say: (message: string) => void,
  signal: AbortSignal,
): Promise<string | undefined> {
  const notes = new Set<string>();
  const noting =
    (what: string) =>
    (error: unknown): void => {
      // A server that is going away is no reason to leave anything undone.
      if (!isVerdict(error)) throw error;
      notes.add(`${what}: ${getErrorMessage(error).replace(/\.$/, '')}.`);
    };
  const analyze = (settings = ''): Promise<unknown> =>
    inEachDatabase(within, signal, async (session, database) => {
      if (settings) await session.query(settings, signal);
      await session.query('analyze (skip_locked)', signal).catch(noting(`In ${database}, ANALYZE failed`));
    });

  // From 18 on, pg_upgrade carries most statistics over, and rough ones would replace better ones.
  if (major < 18) {
    say('Gathering rough statistics.');
    await analyze('set default_statistics_target = 1');
  }
  say('Updating extensions.');
  await inEachDatabase(within, signal, async (session, database) => {
    for (const { name } of await session.query<{ name: string }>(OUTDATED, signal)) {
      await updateExtension(session, name, signal).catch(noting(`In ${database}, ${name} was not updated`));
    }
  });
  say('Gathering statistics.');
  await analyze();
  return [...notes].join(' ').slice(0, MOST_NOTE_CHARACTERS) || undefined;
}

/** An error of the statement, as opposed to one of the connection, a shutdown, or a server that is a standby by now. */
function isVerdict(error: unknown): boolean {
  const { code = '', severity } = error as { code?: string; severity?: string };
  return error instanceof Refusal || (severity === 'ERROR' && !/^(57|25006)/.test(code));
}
