import { AsyncLocalStorage } from 'node:async_hooks';
import { hostname } from 'node:os';
import * as otel from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Logger } from 'pino';
import type { KubeObject } from '../../kube/objects';
import { pause } from '../../kube/retry';
import type { Exchange } from '../../kube/transport';
import type { Program } from './flags';
import type { Outcome } from './outcome';
import type { Trace, Tracer } from './tracing';

/** Together with the 20 s that running work gets to finish, this fits in a pod's grace period of 30 s. */
const FINAL_EXPORT_TIMEOUT_MS = 3000;

/**
 * Sends spans as OTLP over HTTP, configured by the `OTEL_*` variables. A span holds names, codes and reasons, and never
 * a body, a header, a query or a message. Nothing is registered globally, so a program may also use an OpenTelemetry
 * SDK of its own.
 */
export class OtlpTracer implements Tracer {
  private readonly provider: BasicTracerProvider;
  private readonly tracer: otel.Tracer;
  private readonly currentRun = new AsyncLocalStorage<{ readonly span: otel.Span; endedAt: number }>();

  constructor({ name, version }: Program, log: Logger) {
    const identity = {
      'service.name': name,
      'service.version': version,
      'service.instance.id': process.env.POD_NAME ?? hostname(),
    };
    this.provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes(identity))
        .merge(detectResources({ detectors: [envDetector] })),
      spanProcessors: [new BatchSpanProcessor(withFailureLogging(new OTLPTraceExporter(), log))],
    });
    this.tracer = this.provider.getTracer('howdah/runtime');
  }

  async reconcile(object: KubeObject, run: (trace: Trace | undefined) => Promise<Outcome>): Promise<Outcome> {
    const { kind, metadata } = object;
    const attributes = {
      'k8s.namespace.name': metadata.namespace,
      'howdah.object.kind': kind,
      'howdah.object.name': metadata.name,
      'howdah.object.generation': metadata.generation,
    };
    const span = this.tracer.startSpan(`reconcile ${kind}`, { attributes }, otel.ROOT_CONTEXT);
    const trace: Trace = {
      id: span.spanContext().traceId,
      failed: ({ concern, reason }) => {
        span.addEvent('failure', { 'howdah.concern': concern, 'howdah.reason': reason });
        span.setAttribute('error.type', reason).setStatus({ code: otel.SpanStatusCode.ERROR });
      },
    };
    const current = { span, endedAt: Infinity };
    try {
      const outcome = await this.currentRun.run(current, run, span.isRecording() ? trace : undefined);
      span.setAttribute('howdah.outcome', outcome.kind);
      return outcome;
    } finally {
      current.endedAt = performance.now();
      span.end();
    }
  }

  request(method: string, code: number, { path, watch, startedAt }: Exchange): void {
    const run = this.currentRun.getStore();
    // A watch or a timer can outlast the run that started it. Its later requests do not belong to that run's trace.
    if (!run || watch || startedAt > run.endedAt) return;
    const parent = run.span;
    const template = pathTemplate(path);
    const attributes = {
      'http.request.method': method,
      'http.response.status_code': code || undefined,
      'url.path': path,
      'url.template': template,
    };
    const endTime = Date.now();
    const options = { kind: otel.SpanKind.CLIENT, attributes, startTime: endTime - (performance.now() - startedAt) };
    const span = this.tracer.startSpan(`${method} ${template}`, options, otel.trace.setSpan(otel.ROOT_CONTEXT, parent));
    // A missing object and a write conflict are ordinary responses, and not errors.
    if (code === 0 || (code >= 400 && code !== 404 && code !== 409)) {
      span.setAttribute('error.type', code ? String(code) : 'ApiUnreachable');
      span.setStatus({ code: otel.SpanStatusCode.ERROR });
    }
    span.end(endTime);
  }

  async stop(): Promise<void> {
    const sent = new AbortController();
    // A failure is ignored here, because the exporter has logged it.
    this.provider.shutdown().then(
      () => sent.abort(),
      () => sent.abort(),
    );
    await pause(FINAL_EXPORT_TIMEOUT_MS, sent.signal);
  }
}

/** Replaces the names in an API path by placeholders, so that there are few distinct span names. */
function pathTemplate(path: string): string {
  const [, root, rest] = /^(\/api\/[^/]+|\/apis\/[^/]+\/[^/]+)(\/.+)$/.exec(path) ?? [];
  if (!root || !rest) return path;
  const [, namespace, plural, name, subresource = ''] =
    /^(\/namespaces\/[^/]+)?(\/[^/]+)(\/[^/]+)?(.*)$/.exec(rest) ?? [];
  return `${root}${namespace ? '/namespaces/{namespace}' : ''}${plural}${name ? '/{name}' : ''}${subresource}`;
}

/** The SDK silently drops spans that it cannot send. This wrapper logs once for each outage. */
function withFailureLogging(exporter: SpanExporter, log: Logger): SpanExporter {
  let failing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !failing) log.warn({ error: result.error.message }, 'Traces are being dropped');
        else if (!result.error && failing) log.info('Traces are being delivered again');
        failing = result.error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
