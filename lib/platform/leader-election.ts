import { z } from 'zod';
import { optional } from '../api/schema/fields';
import { durationBetween, parseDuration } from '../api/schema/time';
import type { FieldError } from '../api/schema/validation';

const leaderElectionSchema = z.strictObject({
  leaseDuration: optional(
    durationBetween('2s', '30m', '60s'),
    'How long the other replica waits for a leader that has stopped renewing its Lease.',
    '15s',
  ),
  renewDeadline: optional(
    durationBetween('1s', '30m', '40s'),
    'How long the leader works on without a renewal before it exits. It must be shorter than `leaseDuration`.',
    'two thirds of leaseDuration',
  ),
  retryPeriod: optional(
    durationBetween('100ms', '10m', '5s'),
    'The time between renewals. It may be at most half of `renewDeadline`.',
    'a fifth of renewDeadline',
  ),
});

export const leaderElectionField = optional(
  leaderElectionSchema,
  "The times of the controller's Lease. Raise `leaseDuration` if a slow node or API server makes the controller restart.",
);

type LeaderElection = z.output<typeof leaderElectionField>;

/**
 * Finds at synth the leader election settings with which the controller would refuse to start. The schema has already
 * checked their format.
 */
export function findLeaderElectionErrors({
  leaseDuration = '15s',
  renewDeadline,
  retryPeriod,
}: LeaderElection = {}): FieldError[] {
  const leaseMs = parseDuration(leaseDuration);
  const deadlineMs = renewDeadline === undefined ? (leaseMs * 2) / 3 : parseDuration(renewDeadline);
  const fix = 'Lower it, or leave it out.';
  if (deadlineMs >= leaseMs) {
    const problem = `must be shorter than the leaseDuration of ${leaseDuration}`;
    return [{ field: 'leaderElection.renewDeadline', value: renewDeadline, problem, fix }];
  }
  if (retryPeriod !== undefined && parseDuration(retryPeriod) > deadlineMs / 2) {
    const problem = `must be at most half of the renewDeadline of ${Math.round(deadlineMs) / 1000}s`;
    return [{ field: 'leaderElection.retryPeriod', value: retryPeriod, problem, fix }];
  }
  return [];
}

/** Only the times that are given become flags, so that a controller image without these flags still starts. */
export function leaderElectionFlags({ leaseDuration, renewDeadline, retryPeriod }: LeaderElection = {}): string[] {
  return Object.entries({
    'lease-duration': leaseDuration,
    'renew-deadline': renewDeadline,
    'retry-period': retryPeriod,
  })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--leader-elect-${name}=${value}`);
}
