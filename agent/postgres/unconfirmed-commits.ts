import type { ServerRecord } from './logs/record';

const WARNING = '01000';

/**
 * Whether this record shows a commit whose wait for a standby was cancelled. PostgreSQL can neither undo the commit nor
 * ignore the cancellation, so it reports a success with a warning. A session that is terminated gets no answer, and
 * logs another code. The text is not read, since a role may have another language.
 */
export function isUnconfirmedCommit({ func_name: source, state_code: code, user }: ServerRecord): boolean {
  return source === 'SyncRepWaitForLSN' && code === WARNING && user !== undefined;
}
