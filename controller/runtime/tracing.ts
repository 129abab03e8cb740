import type { KubeObject } from '../../kube/objects';
import type { Exchange } from '../../kube/transport';
import type { Failure } from './concerns';
import type { Outcome } from './outcome';

/** The trace of one run of a reconciler. */
export interface Trace {
  readonly id: string;
  /** Records a failure without its message, since a message may quote what was sent, such as a Secret. */
  failed(failure: Omit<Failure, 'message'>): void;
}

export interface Tracer {
  /** `run` gets no trace if the sampler skips this run. */
  reconcile(object: KubeObject, run: (trace: Trace | undefined) => Promise<Outcome>): Promise<Outcome>;
  /** Adds a finished request to the trace of the run that made it, if there is such a run. */
  request(method: string, code: number, exchange: Exchange): void;
  /** Sends the remaining spans, or gives up within seconds. */
  stop(): Promise<void>;
}

type TracingChoice = { readonly on: true } | { readonly on: false; readonly problem?: string };

/**
 * Decides from the environment whether to trace. Tracing needs a valid, explicit endpoint, since the SDK would
 * otherwise send the traces to localhost.
 */
export function chooseTracing(env: NodeJS.ProcessEnv): TracingChoice {
  const read = (...names: string[]): { name: string; value: string } | undefined =>
    names.map((name) => ({ name, value: env[name]?.trim() ?? '' })).find(({ value }) => value !== '');
  const endpoint = read('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_EXPORTER_OTLP_ENDPOINT');
  const protocol = read('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'OTEL_EXPORTER_OTLP_PROTOCOL');
  const exporters = (read('OTEL_TRACES_EXPORTER')?.value ?? 'otlp').split(/\s*,\s*/);
  const disabled = read('OTEL_SDK_DISABLED')?.value.toLowerCase() === 'true' || exporters.includes('none');
  if (!endpoint || disabled) return { on: false };
  if (!exporters.includes('otlp')) return { on: false, problem: 'OTEL_TRACES_EXPORTER must be otlp or none.' };
  if (!/^https?:$/.test(URL.parse(endpoint.value)?.protocol ?? '')) {
    return { on: false, problem: `${endpoint.name} must be a URL, such as http://collector.monitoring:4318.` };
  }
  if (protocol && !protocol.value.startsWith('http/')) {
    return { on: false, problem: `${protocol.name} must be http/json. Use the receiver's HTTP port, as a rule 4318.` };
  }
  return { on: true };
}
