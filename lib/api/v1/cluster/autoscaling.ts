import { z } from 'zod';
import { integer, optional } from '../../schema/fields';
import { walSize } from '../../schema/quantity';
import type { Rule } from '../../schema/rules';
import { durationBetween } from '../../schema/time';

export const autoscalingField = optional(
  z.strictObject({
    maxInstances: integer(1, 20, 'Count the primary and all standbys, such as 5.').describe(
      'The most instances that may run, from `instances` to 20.',
    ),
    targetActiveConnections: optional(
      integer(1, 10_000, 'Use about as many as a standby can run at once without slowing down.'),
      'How many connections may be running a read on the average standby, from 1 to 10000.',
      '4 for each requested CPU, and at least 2',
    ),
    targetReadsPerSecond: optional(
      integer(1, 10_000_000, 'Use what one standby serves with room to spare, or leave it out.'),
      'How many transactions a second the average standby may serve, from 1 to 10000000.',
      'no limit',
    ),
    maxLag: walSize
      .default('64MB')
      .describe('The WAL that a standby may be behind. Above it no replica is removed, and busy standbys get another.'),
    scaleUpCooldown: durationBetween('5s', '60m', '1m')
      .default('1m')
      .describe('For how long since the last change the load must be high before a replica is added, from 5s to 60m.'),
    scaleDownCooldown: durationBetween('5s', '1440m', '10m')
      .default('10m')
      .describe('For how long since the last change it must be low before one is removed, from 5s to 1440m.'),
  }),
  'Adds read replicas to `instances` under load, and removes them with their volumes afterwards.',
  'no replica is added',
);

export type AutoscalingSpec = NonNullable<z.output<typeof autoscalingField>>;

interface Bounds {
  readonly instances: number;
  readonly autoscaling?: { readonly maxInstances: number };
}

export const autoscalingRule: Rule<Bounds> = {
  holds: ({ instances, autoscaling }) => !(autoscaling && autoscaling.maxInstances < instances),
  cel: '!has(self.autoscaling) || self.autoscaling.maxInstances >= self.instances',
  field: 'autoscaling.maxInstances',
  problem: 'must be at least spec.instances',
  fix: 'Raise it, or lower spec.instances.',
};

export const autoscalingStatusSchema = z
  .object({
    instances: z.int().describe("How many instances should run: the spec's, and the replicas that were added."),
    lastScaleTime: z.string().optional().describe('When a replica was last added or removed.'),
    lastScaleMessage: z.string().optional().describe('Which, and on what load.'),
  })
  .describe('What autoscaling has decided. The condition Autoscaling says what it waits for.');

export type AutoscalingStatus = z.output<typeof autoscalingStatusSchema>;

/** The type of the condition that is false while something keeps the number of replicas from following the load. */
export const AUTOSCALING_CONDITION = 'Autoscaling';

/**
 * How many instances should run, including the replicas that autoscaling has added.
 *
 * @param running The number of running instances, which is used if the status has been lost.
 */
export function getDesiredInstances(
  { spec, status }: { readonly spec: Bounds; readonly status?: { readonly autoscaling?: AutoscalingStatus } },
  running = 0,
): number {
  const decided = Math.min(status?.autoscaling?.instances ?? running, spec.autoscaling?.maxInstances ?? 0);
  return Math.max(spec.instances, decided);
}
