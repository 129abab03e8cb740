import { z } from 'zod';
import { diskFields, wraparoundSchema } from '../v1/cluster/predictive';

/** What the agents are told. Each order holds for one term or one finding, however often it is read. */
export const predictiveConfigSchema = z.object({
  scrubSchedule: z.string(),
  /** The primary of that term is to hand over. */
  move: z.object({ term: z.int(), to: z.string() }).optional(),
  /** That pod is to check all its pages now, and to report `id` if they are sound. */
  verify: z.object({ pod: z.string(), id: z.string() }).optional(),
  /** That pod is to copy the primary of that term, if it still has the damage that it found at `since`. */
  rebuild: z.object({ pod: z.string(), term: z.int(), since: z.string() }).optional(),
});

export type PredictiveConfig = z.output<typeof predictiveConfigSchema>;

const findingSchema = z.object({ since: z.string(), message: z.string() });

/** `WritesRefused`: the volume is nearly full. `Full`: it has too little room left even for a promotion. */
const shortageSchema = z.enum(['WritesRefused', 'Full']);

export type Shortage = z.output<typeof shortageSchema>;

/** It is empty while all is well, so that it can stand still. */
export const predictiveReportSchema = z.object({
  /** While the volume fills steadily, or is half full. */
  disk: z
    .object({
      ...diskFields,
      /** The `storageBytes` that it went by. */
      claimedBytes: z.int(),
      /** For how long it has filled at half that rate or more. */
      steadySeconds: z.int().optional(),
      /** The size of the backup that is being restored onto it. */
      restoringBytes: z.int().optional(),
    })
    .optional(),
  shortage: shortageSchema.optional(),
  /** The last time that a process was killed while the container ran on. `outOfMemory` is the kernel's own word. */
  killed: z.object({ at: z.string(), process: z.string().optional(), outOfMemory: z.boolean() }).optional(),
  /** From the primary, if that is within a year. */
  wraparound: wraparoundSchema.optional(),
  damage: findingSchema.optional(),
  ioErrors: findingSchema.optional(),
  /** The median time of a write with its sync. Left out up to `FAST_SYNC_MS`. */
  syncMs: z.int().optional(),
  /** Why damage would go unnoticed. */
  unchecked: z.object({ reason: z.string(), message: z.string() }).optional(),
  scrubbedAt: z.string().optional(),
  /** The `id` of the order to verify that it has passed. */
  verified: z.string().optional(),
  /** When it last took an order to rebuild. */
  rebuiltAt: z.string().optional(),
});

export type PredictiveReport = z.output<typeof predictiveReportSchema>;
export type DiskOutlook = NonNullable<PredictiveReport['disk']>;

/** A volume that is this full needs room, however slowly it fills. */
export const CROWDED_SHARE = 0.8;

/** Whether it is that full, or will be once its backup is restored. */
export function isCrowded({ usedBytes, restoringBytes = 0, capacityBytes }: DiskOutlook): boolean {
  return Math.max(usedBytes, restoringBytes) >= CROWDED_SHARE * capacityBytes;
}

/** Disks that sync within this time all count as equally fast. */
export const FAST_SYNC_MS = 20;
