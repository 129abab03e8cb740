import type { Parameters } from '../config/settings';

/**
 * The pipes that the log collector writes to: one for its records, and one for whatever else the server's processes
 * print.
 */
export const LOG_FILES = { records: 'postgresql.csv', stray: 'postgresql.log' } as const;

/** Builds the default log settings, which the spec's `parameters` may override. */
export function buildLogDefaults(major: number): Parameters {
  return major >= 14 ? { compute_query_id: 'on' } : {};
}

/**
 * Builds the log settings that the agent depends on. Only the collector keeps long messages of concurrent sessions
 * apart, and only CSV is escaped in every version.
 */
export function buildLogParameters(folder: string): Parameters {
  return {
    logging_collector: 'on',
    log_destination: 'csvlog',
    log_directory: folder,
    log_filename: LOG_FILES.stray,
    log_rotation_age: 0,
    log_rotation_size: 0,
    log_line_prefix: '',
    // `verbose` adds the function that logged a message, which distinguishes a real audit record from a forged record.
    log_error_verbosity: 'verbose',
    lc_messages: 'C',
  };
}
