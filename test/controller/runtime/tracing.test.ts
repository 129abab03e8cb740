import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { done, retry } from '../../../controller/runtime/outcome';
import { startTracing } from '../../../controller/runtime/program';
import { chooseTracing, type Tracer } from '../../../controller/runtime/tracing';
import { eventually } from '../../support/eventually';
import { OtlpReceiver } from '../../support/otlp-receiver';

const named = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.test:4318' };
const refused = (variable: string) => ({ on: false, problem: expect.stringContaining(`${variable} must`) });

test.each<[NodeJS.ProcessEnv, object]>([
  [{}, { on: false }],
  [{ OTEL_TRACES_EXPORTER: 'otlp', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, { on: false }],
  [named, { on: true }],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://collector.test/spans' }, { on: true }],
  [{ ...named, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' }, { on: true }],
  [{ ...named, OTEL_SDK_DISABLED: 'TRUE' }, { on: false }],
  [{ ...named, OTEL_TRACES_EXPORTER: 'none' }, { on: false }],
  [{ ...named, OTEL_TRACES_EXPORTER: 'zipkin' }, refused('OTEL_TRACES_EXPORTER')],
  [{ ...named, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, refused('OTEL_EXPORTER_OTLP_PROTOCOL')],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector.test:4318' }, refused('OTEL_EXPORTER_OTLP_ENDPOINT')],
  [{ ...named, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'nonsense' }, refused('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT')],
])('the environment %j gives %j', (env, choice) => expect(chooseTracing(env)).toEqual(choice));

describe('with a receiver', () => {
  const widget = (name: string) => ({ kind: 'Widget', metadata: { name, namespace: 'team', generation: 2 } });
  const exchange = (path: string, watch = false) => ({ path, watch, startedAt: performance.now() - 50 });
  const outside = process.env;
  let receiver: OtlpReceiver;
  let logged: string[];

  beforeEach(() => {
    receiver = new OtlpReceiver();
    logged = [];
  });
  afterEach(() => {
    process.env = outside;
    receiver.stop();
  });

  async function start(env: NodeJS.ProcessEnv = {}): Promise<Tracer> {
    process.env = { OTEL_EXPORTER_OTLP_ENDPOINT: await receiver.start(), ...env };
    const log = pino({}, { write: (line) => logged.push(JSON.parse(line).msg) });
    return startTracing({ name: 'under-test', version: '1.2.3' }, log)!;
  }

  test('runs that overlap each get their own requests, and no run gets a watch or a request from outside a run', async () => {
    const tracer = await start({ OTEL_EXPORTER_OTLP_HEADERS: 'x-key=abc', OTEL_RESOURCE_ATTRIBUTES: 'region=eu' });
    const run = (name: string, code: number) =>
      tracer.reconcile(widget(name), async (trace) => {
        await sleep(5);
        tracer.request('PATCH', code, exchange(`/apis/a.test/v1/namespaces/team/widgets/${name}/status`));
        tracer.request('GET', 200, exchange('/api/v1/secrets', true));
        if (code === 200) return done();
        trace!.failed({ concern: 'status', reason: 'Forbidden' });
        return retry(new Error('hunter2'));
      });
    const runs = Promise.all([run('good', 200), run('bad', 403)]);
    tracer.request('GET', 200, exchange('/api/v1/pods'));
    await runs;
    await tracer.stop();

    const { spans, requests } = receiver;
    expect(requests).toMatchObject([{ url: '/v1/traces', headers: { 'x-key': 'abc' } }]);
    expect(requests[0]!.body).not.toContain('hunter2');
    expect(spans).toHaveLength(4);
    for (const [name, failed] of [
      ['good', false],
      ['bad', true],
    ] as const) {
      const root = spans.find(({ attributes }) => attributes['howdah.object.name'] === name)!;
      expect(root).toMatchObject({
        name: 'reconcile Widget',
        failed,
        attributes: { 'k8s.namespace.name': 'team', 'howdah.outcome': failed ? 'retry' : 'done' },
        events: failed ? [{ 'howdah.concern': 'status', 'howdah.reason': 'Forbidden' }] : [],
        resource: { 'service.name': 'under-test', 'service.version': '1.2.3', region: 'eu' },
      });
      const children = spans.filter(({ parentSpanId }) => parentSpanId === root.spanId);
      expect(children).toMatchObject([
        { traceId: root.traceId, failed, attributes: { 'url.path': expect.stringContaining(name) } },
      ]);
      expect(children[0]!.milliseconds).toBeGreaterThan(49);
    }
  });

  test("a request's span is named without the object names in its path", async () => {
    const tracer = await start();
    const names = {
      '/api/v1/namespaces/team': '/api/v1/namespaces/{name}',
      '/api/v1/namespaces/team/events': '/api/v1/namespaces/{namespace}/events',
      '/apis/apps/v1/namespaces/team/statefulsets/db': '/apis/apps/v1/namespaces/{namespace}/statefulsets/{name}',
      '/apis/a.test/v1/tenants/team/status': '/apis/a.test/v1/tenants/{name}/status',
      '/version': '/version',
    };
    await tracer.reconcile(widget('a'), async () => {
      for (const path of Object.keys(names)) tracer.request('GET', 404, exchange(path));
      return done();
    });
    await tracer.stop();
    expect(receiver.spans.slice(0, -1)).toMatchObject(
      Object.values(names).map((name) => ({ name: `GET ${name}`, failed: false })),
    );
  });

  test("a request belongs to the run that began it even if it ends later, but not if the run's timer begins it later", async () => {
    const tracer = await start();
    let later: Promise<void> | undefined;
    await tracer.reconcile(widget('a'), async () => {
      const event = exchange('/api/v1/events');
      later = sleep(5).then(() => {
        tracer.request('POST', 201, event);
        tracer.request('GET', 200, { path: '/api/v1/secrets', watch: false, startedAt: performance.now() });
      });
      return done();
    });
    await later;
    await tracer.stop();
    expect(receiver.spans.map(({ name }) => name)).toEqual(['reconcile Widget', 'POST /api/v1/events']);
  });

  test('a run that is not sampled sends nothing', async () => {
    const tracer = await start({ OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0' });
    await tracer.reconcile(widget('a'), async (trace) => {
      expect(trace).toBeUndefined();
      tracer.request('GET', 200, exchange('/api/v1/pods'));
      return done();
    });
    await tracer.stop();
    expect(receiver.requests).toEqual([]);
  });

  test('a receiver that refuses is logged once, and fails no run', async () => {
    const tracer = await start({ OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1' });
    for (const [index, answer] of [401, 401, 200].entries()) {
      receiver.answer = answer;
      expect(await tracer.reconcile(widget('a'), async () => done())).toEqual(done());
      await eventually(() => expect(receiver.requests).toHaveLength(index + 1), { intervalMs: 5 });
    }
    await eventually(() => expect(logged).toHaveLength(3), { intervalMs: 5 });
    await tracer.stop();
    expect(logged).toEqual(['Tracing is on', 'Traces are being dropped', 'Traces are being delivered again']);
  });
});
