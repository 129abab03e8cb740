import pino from 'pino';
import { getErrorMessage } from '../../kube/errors';

export type Log = pino.Logger;

const MAX_UNWRITTEN_BYTES = 8 * 2 ** 20;

/** The lines that standard output did not take in time. */
export const unwritten = { lines: 0 };

/** It never waits for its reader: an agent that did would miss its heartbeats, and PostgreSQL would wait for the agent. */
export function createLog(): Log {
  const destination = pino.destination({ sync: false, maxLength: MAX_UNWRITTEN_BYTES });
  const formatters = { level: (level: string) => ({ level }) };
  const log = pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters }, destination);
  let reported = 0;
  destination.on('drop', () => (unwritten.lines += 1));
  destination.on('drain', () => {
    const lines = unwritten.lines - reported;
    reported = unwritten.lines;
    if (lines > 0) log.warn({ lines }, 'Lines of this log were dropped, since its reader fell behind');
  });
  return log;
}

/** For PostgreSQL's own lines and for audit records, which the agent's log level must not filter. */
export function unfilteredLog(log: Log): Log {
  const child = log.child({});
  // Passed as an option, a level that equals the parent's would follow the parent's later changes.
  child.level = 'info';
  return child;
}

const REPEAT_AFTER_MS = 30_000;

/** A `warn` for what is retried several times a second: it tells of the same fault at most twice a minute. */
export function sparingWarner(log: Log): (message: string, error: unknown) => void {
  const loggedAt = new Map<string, number>();
  return (message, error) => {
    if (performance.now() - (loggedAt.get(message) ?? -Infinity) < REPEAT_AFTER_MS) return;
    loggedAt.set(message, performance.now());
    log.warn({ error: getErrorMessage(error) }, message);
  };
}
