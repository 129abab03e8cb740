import { z } from 'zod';
import { optional, section } from '../../schema/fields';
import { weeklyWindow } from '../../schema/time';
import { predictiveFields } from './predictive';

export const maintenanceField = section(
  z.strictObject({
    window: optional(weeklyWindow, 'When instances may be restarted, in UTC: Sun:03:00-Sun:04:00.', 'any time'),
    autoUpgrade: z
      .boolean()
      .default(false)
      .describe('Whether to follow, in the window, when the platform moves the version to another image.'),
    ...predictiveFields,
  }),
  'Planned restarts and upgrades, and what is done about failing storage.',
);
