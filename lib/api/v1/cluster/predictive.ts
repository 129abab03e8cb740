import { z } from 'zod';
import { optional } from '../../schema/fields';
import { compareQuantities, volumeSize } from '../../schema/quantity';
import type { Rule } from '../../schema/rules';
import { cronSchedule } from '../../schema/time';

export const DEFAULT_SCRUB_SCHEDULE = '0 1 * * 0';

export const autoGrowField = optional(
  z.strictObject({ maxSize: volumeSize.describe('The size that no volume grows beyond by itself. At least size.') }),
  "Grows the volumes before they are full, within the tenant's quota. The spec's size stays as it is.",
);

export const autoGrowRule: Rule<{ size: string; autoGrow?: { maxSize: string } }> = {
  holds: ({ size, autoGrow }) => !autoGrow || compareQuantities(autoGrow.maxSize, size) >= 0,
  cel: [
    '!has(self.autoGrow)',
    '!isQuantity(self.size)',
    '!isQuantity(self.autoGrow.maxSize)',
    '!quantity(self.autoGrow.maxSize).isLessThan(quantity(self.size))',
  ].join(' || '),
  field: 'autoGrow.maxSize',
  problem: 'must be at least spec.storage.size',
  fix: 'Raise it, or remove autoGrow.',
};

/** Of equal ones the first, as it is written. */
export function largestQuantity(first: string, ...rest: (string | undefined)[]): string {
  return rest.reduce<string>((most, size) => (size && compareQuantities(size, most) > 0 ? size : most), first);
}

/** Those of `spec.maintenance`. */
export const predictiveFields = {
  predictive: z
    .boolean()
    .default(false)
    .describe('Whether to move the primary off a suspect instance, and to rebuild a standby that has damaged pages.'),
  scrubSchedule: optional(
    cronSchedule,
    'When each instance reads all its pages, slowly, to check their checksums: five fields of cron, in UTC.',
    `"${DEFAULT_SCRUB_SCHEDULE}" with predictive, else never`,
  ),
};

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

const diskFields = {
  usedBytes: z.int().describe('What the volume holds.'),
  capacityBytes: z.int().describe("What it can hold: the less of the claim's size and the file system's."),
  bytesPerSecond: z.int().optional().describe('How fast it fills, apart from WAL that is within its bounds.'),
  fullAt: z.string().optional().describe('When it is full at that rate. Left out while it does not fill steadily.'),
};

const wraparoundSchema = z.object({
  counter: z.string().describe('Which IDs run out first: transaction or multixact.'),
  at: z.string().describe('When PostgreSQL refuses writes, at the present rate and if nothing is frozen until then.'),
  overdue: z.boolean().describe('Whether autovacuum should have frozen the oldest of them by now.'),
});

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

const suspectSchema = z.object({
  instance: z.string().describe("The pod's name."),
  reason: z.string().describe('DamagedPages, IoErrors or SlowDisk.'),
  message: z.string().describe('What was seen.'),
  since: z.string().optional().describe('When it was first seen, for damage and errors.'),
});

export type Suspect = z.output<typeof suspectSchema>;

export const predictiveStatusFields = {
  grownSize: z.string().max(32).describe('The size that autoGrow has brought the volumes to. New volumes get it too.'),
  forecast: z
    .object({
      disk: z
        .object({ instance: z.string().describe("The pod's name."), ...diskFields })
        .describe('The volume that needs room first, of those that fill steadily or are half full.'),
      wraparound: wraparoundSchema.describe('The end of transaction or multixact IDs, if it is within a year.'),
    })
    .partial()
    .describe('What runs out, and when.'),
  suspects: z.array(suspectSchema).describe('The instances whose storage shows signs of failing.'),
  scrubbedAt: z.string().describe('Every instance has finished a check of all its pages since this time.'),
  lastMove: z
    .object({
      from: z.string().describe("The pod's name."),
      term: z.int().describe('The term in which it was the primary.'),
      at: z.string().describe('When it was asked to hand over.'),
    })
    .describe('The last time that the primary was moved off a suspect instance.'),
};

/** The conditions that are there only while they are true, and then call for a look. */
export const PREDICTIVE_CONDITIONS = [
  'VolumeFull',
  'OutOfMemory',
  'VolumeFilling',
  'WraparoundAhead',
  'InstanceSuspect',
  'PagesUnchecked',
] as const;
