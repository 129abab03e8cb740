import { Platform, PlatformApp, type PlatformProps } from '../../../lib';

const platformWith = (tracing: PlatformProps['tracing']) =>
  new Platform(new PlatformApp(), 'platform', { clusterName: 'test', registry: 'registry.example.com', tracing });

function variablesWith(tracing: PlatformProps['tracing']): object[] {
  const deployment = platformWith(tracing)
    .toJson()
    .find(({ kind }) => kind === 'Deployment');
  return deployment.spec.template.spec.containers[0].env.filter((variable: object) =>
    /otel/i.test(JSON.stringify(variable)),
  );
}

test('tracing is off by default', () => {
  expect(variablesWith(undefined)).toEqual([]);
});

test("the prop becomes OpenTelemetry's variables, with the headers left in their Secret", () => {
  expect(variablesWith({ endpoint: 'https://traces.test/otlp', samplePercent: 5, headersSecret: 'key' })).toEqual([
    { name: 'OTEL_EXPORTER_OTLP_ENDPOINT', value: 'https://traces.test/otlp' },
    { name: 'OTEL_TRACES_SAMPLER', value: 'parentbased_traceidratio' },
    { name: 'OTEL_TRACES_SAMPLER_ARG', value: '0.05' },
    {
      name: 'OTEL_EXPORTER_OTLP_HEADERS',
      valueFrom: { secretKeyRef: { name: 'key', key: 'headers', optional: true } },
    },
  ]);
});

test.each([
  [{ endpoint: 'traces.test:4318' }, /tracing\.endpoint.*must be a URL/s],
  [{ endpoint: 'https://me:password@traces.test' }, /tracing\.endpoint.*headersSecret/s],
  [{ endpoint: 'https://traces.test', samplePercent: 0 }, /tracing\.samplePercent.*from 1 to 100/s],
])('%j is refused', (tracing, message) => {
  expect(platformWith(tracing).node.validate().join('\n')).toMatch(message);
});
