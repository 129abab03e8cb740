import { z } from 'zod';
import { optional, section } from '../../schema/fields';
import { weeklyWindow } from '../../schema/time';
import { indexAdvisorField } from './advisor';
import { auditField } from './audit';
import { backupField, encryptionField, rotation } from './backup';
import { monitoringField } from './monitoring';
import { poolerField } from './pooler';
import { predictiveFields } from './predictive';

/** The fields of a PostgreSQLCluster for its care over time. */
export const operationFields = {
  backup: backupField,
  pooler: poolerField,
  monitoring: monitoringField,
  indexAdvisor: indexAdvisorField,
  maintenance: section(
    z.strictObject({
      window: optional(weeklyWindow, 'When instances may be restarted, in UTC: Sun:03:00-Sun:04:00.', 'any time'),
      autoUpgrade: z
        .boolean()
        .default(false)
        .describe('Whether to follow, in the window, when the platform moves the version to another image.'),
      ...predictiveFields,
    }),
    'Planned restarts and upgrades, and what is done about failing storage.',
  ),
  security: section(
    z.strictObject({
      encryption: encryptionField,
      authentication: section(
        z.strictObject({
          method: z
            .enum(['scram-sha-256', 'md5'])
            .default('scram-sha-256')
            .describe(
              'How passwords are checked. `md5` also lets in imported roles whose passwords are stored that way.',
            ),
          passwordRotation: rotation
            .default('never')
            .describe('How often generated passwords are renewed. The previous ones work for one more period.'),
        }),
        'How clients log in.',
      ),
      audit: auditField,
    }),
    'Encryption, authentication and auditing.',
  ),
};
