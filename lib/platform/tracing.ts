import type { V1EnvVar } from '@kubernetes/client-node';
import { z } from 'zod';
import { integer, objectName, optional, text } from '../api/schema/fields';

const tracingSchema = z.strictObject({
  endpoint: text(/^https?:\/\/([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?(\/[\w.~-]+)*\/?$/, 300, {
    problem: 'must be a URL with no credentials or query',
    fix: 'Write it like http://collector.monitoring:4318, and put credentials in headersSecret.',
  }).describe('The base URL of an OTLP/HTTP receiver. Spans are sent to `v1/traces` below it.'),
  samplePercent: integer(1, 100, 'To trace nothing, remove tracing.')
    .default(100)
    .describe('How many of a hundred reconciles are traced.'),
  headersSecret: optional(
    objectName,
    "A Secret in the platform's namespace, whose key `headers` holds request headers as `name=value,name=value`.",
  ),
});

export const tracingField = optional(tracingSchema, "Where the controller's OpenTelemetry traces go.", 'no traces');

/** Builds OpenTelemetry's standard variables, which are the only tracing settings that the controller reads. */
export function tracingVariables(tracing: z.output<typeof tracingField>): V1EnvVar[] {
  if (!tracing) return [];
  const { endpoint, samplePercent, headersSecret } = tracing;
  // The Secret is optional, so that the controller still starts if the Secret is missing. Only the traces are lost.
  const headers = { secretKeyRef: { name: headersSecret ?? '', key: 'headers', optional: true } };
  return [
    { name: 'OTEL_EXPORTER_OTLP_ENDPOINT', value: endpoint },
    { name: 'OTEL_TRACES_SAMPLER', value: 'parentbased_traceidratio' },
    { name: 'OTEL_TRACES_SAMPLER_ARG', value: String(samplePercent / 100) },
    ...(headersSecret ? [{ name: 'OTEL_EXPORTER_OTLP_HEADERS', valueFrom: headers }] : []),
  ];
}
