import { z } from 'zod';

export const upgradeStageSchema = z.enum([
  'Preparing',
  'Waiting',
  'Checking',
  'BackingUp',
  'Upgrading',
  'Finishing',
  'Completed',
  'Blocked',
  'Failed',
]);

export const upgradeStatusSchema = z
  .object({
    id: z.string().describe('Tells this upgrade from an earlier one between the same versions.'),
    from: z.int().describe('The major version before.'),
    to: z.int().describe('The major version after.'),
    fromImage: z.string().describe('The image before.'),
    image: z.string().describe('The image after.'),
    prepared: z.boolean().describe('Whether the pod template has the programs of both versions.'),
    stage: upgradeStageSchema.describe(
      'How far it has come. While it is Blocked, and once it has Failed, the old version serves.',
    ),
    message: z.string().describe('What it is doing, or what is wrong and what to do.'),
  })
  .describe('The major upgrade under way, or the last one that was completed.');

export type UpgradeStatus = z.output<typeof upgradeStatusSchema>;
