import type { Families } from '../../runtime/metrics';

export function logMetrics(droppedLines: number): Families {
  return {
    log_dropped_lines_total: ['Lines that standard output did not take in time.', droppedLines],
  };
}

/** @param unconfirmed is left out until the agent has a server. */
export function commitMetrics(unconfirmed: number | undefined): Families {
  return {
    commits_unconfirmed_total: ['Commits that succeeded after their wait for a standby was cancelled.', unconfirmed],
  };
}
