import { type Logger, pino } from 'pino';

export type { Logger };

/**
 * Creates a logger that writes one JSON object per line to standard output, with the level as a word and the time in
 * ISO 8601.
 */
export function createLogger(level = 'info'): Logger {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
}
