import { z } from 'zod';
import { imageReference, optional, section } from '../../schema/fields';

export const logLevelSchema = z.enum(['debug', 'info', 'warn', 'error']);

export const monitoringField = section(
  z.strictObject({
    enabled: z
      .boolean()
      .default(false)
      .describe("Whether to keep a ServiceMonitor and a PrometheusRule, where Prometheus Operator's CRDs exist."),
    exporterImage: optional(
      imageReference,
      "An image of postgres_exporter, to run beside each instance. A bare name is taken from the platform's registry.",
    ),
    logLevel: optional(
      logLevelSchema,
      "The least that the agents log. It takes effect at once, and filters neither PostgreSQL's log nor the audit log.",
      'info',
    ),
  }),
  'Metrics, alerts and logs.',
);

export const EXPORTER_CONTAINER = 'exporter';
export const EXPORTER_ROLE = 'howdah_exporter';
export const EXPORTER_REQUESTS = { cpu: '10m', memory: '32Mi' } as const;
/**
 * The file with the exporter's password, in the format of `.pgpass`. It is in the folder that the agent shares with the
 * exporter.
 */
export const EXPORTER_PASSWORD_FILE = 'pgpass';

/** The exporter's image with its registry, or `undefined` if none is asked for. */
export function resolveExporterImage(
  monitoring: { exporterImage?: string } | undefined,
  registry: string,
): string | undefined {
  const image = monitoring?.exporterImage;
  return image === undefined || image.includes('/') ? image : `${registry}/${image}`;
}
