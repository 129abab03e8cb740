import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import {
  type ControllerDefinition,
  Manager,
  type ManagerOptions,
  nextConditions,
  ReconcileError,
  type Reconciliation,
  reconciliationFailed,
} from '../../controller/runtime';
import { LeaderElection } from '../../controller/runtime/leader-election';
import { createLogger } from '../../controller/runtime/log';
import { ConfigMap, Event, Lease, Service } from '../../kube/resources';
import { useApiProxy } from '../support/api-proxy';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { useNamespace } from '../support/namespaces';
import { useWidgets, type Widget } from '../support/widgets';

const namespace = useNamespace('manager');
const Widgets = useWidgets();
const proxy = useApiProxy();
const log = createLogger('silent');
const key = (name: string) => ({ name, namespace });
const stops: (() => Promise<unknown>)[] = [];

afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

/** Runs a manager that reconciles one widget, and passes over those of other tests. */
function start(
  name: string,
  definition: Omit<ControllerDefinition<Widget>, 'resource'>,
  options: Partial<ManagerOptions> = {},
) {
  const manager = new Manager({
    client: client.with({ fieldManager: 'under-test' }),
    log,
    namespace,
    managedBy: 'test',
    ...options,
  });
  const controller = manager.controller({
    resource: Widgets,
    owns: [ConfigMap, Service],
    ...definition,
    reconcile: async (run) => (run.key.name === name ? definition.reconcile(run) : undefined),
  });
  const shutdown = new AbortController();
  const ended = manager.run(shutdown.signal).then(
    () => 'stopped',
    (error: Error) => error.message,
  );
  const stop = () => (shutdown.abort(), ended);
  stops.push(stop);
  return { manager, controller, ended, stop };
}

async function keepChildren(run: Reconciliation<Widget>) {
  const { outcome, failures } = await run.runConcerns({
    service: async () => void (await run.children.apply(Service, { metadata: run.key, spec: { clusterIP: 'None' } })),
    config: async () => void (await run.children.apply(ConfigMap, { metadata: run.key, data: run.object.spec })),
  });
  const { status, metadata } = run.object;
  await run.writeStatus({
    conditions: nextConditions(status?.conditions, [reconciliationFailed(failures)], metadata.generation),
  });
  return outcome;
}

const untilFailure = (name: string, expected: object) =>
  eventually(async () =>
    expect((await client.get(Widgets, key(name)))?.status?.conditions?.[0]).toMatchObject(expected),
  );
const untilConfig = (name: string, data: object) =>
  eventually(async () => expect((await client.get(ConfigMap, key(name)))?.data).toEqual(data));

describe('a controller', () => {
  test('brings back a deleted or edited child and a wiped status, and makes no request once settled', async () => {
    await client.create(Widgets, { metadata: key('kept'), spec: { a: '1' } });
    const first = start('kept', { reconcile: keepChildren });
    await untilConfig('kept', { a: '1' });
    await client.delete(ConfigMap, key('kept'));
    await untilConfig('kept', { a: '1' });
    await client.patch(ConfigMap, key('kept'), { data: { a: 'edited' } });
    await untilConfig('kept', { a: '1' });
    await untilFailure('kept', { status: 'False' });
    await client.patchStatus(Widgets, key('kept'), { status: null });
    await untilFailure('kept', { status: 'False' });
    await first.stop();

    let runs = 0;
    const second = start('kept', { reconcile: (run) => keepChildren(run).finally(() => runs++) });
    await eventually(() => expect(runs).toBeGreaterThan(0));
    const { values } = await second.manager.metrics.requests.get();
    expect(values).toEqual([{ labels: { method: 'GET', code: 200 }, value: 3 }]);
  });

  test('goes on with the other concerns while one fails and rests, until the spec changes', async () => {
    await client.create(Service, { metadata: key('torn'), spec: { clusterIP: 'None' } });
    const { metadata } = await client.create(Widgets, { metadata: key('torn'), spec: { a: '1' } });
    const breaker = { failures: 3, spanMs: 0, restMs: 3_600_000 };
    const { controller } = start('torn', { reconcile: keepChildren, breaker });
    await untilFailure('torn', {
      status: 'True',
      reason: 'NameConflict',
      message: expect.stringContaining('service: Service'),
    });
    await eventually(() => expect(controller.breaker.openCount).toBe(1));

    await client.delete(Service, key('torn'));
    await client.delete(ConfigMap, key('torn'));
    await untilConfig('torn', { a: '1' });
    expect(await client.get(Service, key('torn'))).toBeUndefined();

    await client.patch(Widgets, key('torn'), { spec: { a: '2' } });
    await untilFailure('torn', { status: 'False', observedGeneration: 2 });
    expect(await client.get(Service, key('torn'))).toBeDefined();
    const events = await client.list(Event, { namespace, fieldSelector: `involvedObject.uid=${metadata.uid}` });
    expect(events).toMatchObject([{ type: 'Warning', reason: 'NameConflict', count: 1 }]);
  });

  test('takes a child that the API server finds invalid for a terminal failure', async () => {
    await client.create(Widgets, { metadata: key('invalid'), spec: { 'not a key': '1' } });
    const { manager } = start('invalid', { reconcile: keepChildren });
    await untilFailure('invalid', { status: 'True', reason: 'Invalid' });
    await eventually(async () => expect(await manager.metrics.registry.metrics()).toContain('outcome="terminal"'));
  });

  test('keeps its finalizer while clean-up fails, and says why', async () => {
    let stuck = true;
    const gone: string[] = [];
    const reconcile = async (run: Reconciliation<Widget>) => {
      if (!run.object.metadata.deletionTimestamp) return run.addFinalizer('example.com/clean');
      const { outcome, failures } = await run.runConcerns({
        cleanUp: async () => (stuck ? Promise.reject(new ReconcileError('VolumeInUse', 'Stop the pod.')) : undefined),
      });
      await run.writeStatus({ conditions: nextConditions([], [reconciliationFailed(failures)], 1, new Date(0)) });
      if (outcome.kind === 'done') await run.removeFinalizer('example.com/clean');
      return outcome;
    };
    start('final', { reconcile, onGone: ({ name }) => gone.push(name) });
    await client.create(Widgets, { metadata: key('final') });
    await eventually(async () =>
      expect((await client.get(Widgets, key('final')))?.metadata.finalizers).toHaveLength(1),
    );
    await client.delete(Widgets, key('final'));
    await untilFailure('final', { reason: 'VolumeInUse', message: 'cleanUp: Stop the pod.' });
    stuck = false;
    await eventually(() => expect(gone).toContain('final'));
  });

  test('reports no failure when its object is deleted in the middle of a run', async () => {
    await client.create(Widgets, { metadata: key('vanished') });
    const gone: string[] = [];
    const reconcile = async (run: Reconciliation<Widget>) => {
      await client.delete(Widgets, run.key);
      await run.writeStatus({ seen: true });
    };
    const { manager } = start('vanished', { reconcile, onGone: ({ name }) => gone.push(name) });
    await eventually(() => expect(gone).toEqual(['vanished']));
    expect((await manager.metrics.failures.get()).values).toEqual([]);
  });

  test('stores no status that was worked out for an older spec', async () => {
    await client.create(Widgets, { metadata: key('raced'), spec: { a: '1' } });
    const stored: unknown[] = [];
    start('raced', {
      async reconcile(run) {
        await client.patch(Widgets, run.key, { spec: { a: '2' } });
        await run.writeStatus({ seen: run.object.spec?.a });
        stored.push(run.object.status?.seen);
      },
    });
    await eventually(() => expect(stored[0]).toBe('2'));
  });
});

describe('a manager', () => {
  async function freeAddress() {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    await once(server.close(), 'close');
    return { host: '127.0.0.1', port };
  }

  test('is alive before its caches fill, ready after, and serves metrics', async () => {
    const [probeAddress, metricsAddress] = [await freeAddress(), await freeAddress()];
    const get = async ({ port }: { port: number }, path: string) => {
      const response = await fetch(`http://127.0.0.1:${port}${path}`);
      return `${response.status} ${await response.text()}`;
    };
    proxy().refuse();
    start('none', { reconcile: keepChildren }, { client: proxy().client(), probeAddress, metricsAddress });
    await eventually(async () => expect(await get(probeAddress, '/healthz')).toBe('200 ok\n'));
    expect(await get(probeAddress, '/readyz')).toBe(
      '503 Waiting for the first list of widgets, configmaps, services\n',
    );
    expect(await get(metricsAddress, '/metrics')).toContain('\nhowdah_leader 0\n');
    proxy().restore();
    await eventually(async () => expect(await get(probeAddress, '/readyz')).toBe('200 ok\n'));
    expect(await get(metricsAddress, '/metrics')).toContain('\nhowdah_leader 1\n');
  });

  test('finishes its work before it hands over, and the next leader need not wait out the Lease', async () => {
    const election = (identity: string) => ({ election: { lease: key('handover'), identity } });
    const steps: string[] = [];
    let finish = () => {};
    await client.create(Widgets, { metadata: key('handover') });
    const slow = async () => {
      steps.push('a starts');
      await new Promise<void>((resolve) => (finish = resolve));
      steps.push('a finishes');
    };
    const a = start('handover', { reconcile: slow }, election('a'));
    await eventually(() => expect(steps).toEqual(['a starts']));
    const stopped = a.stop();
    const { spec: draining } = (await client.get(Lease, key('handover')))!;
    await eventually(async () =>
      expect((await client.get(Lease, key('handover')))?.spec?.renewTime).not.toBe(draining?.renewTime),
    );
    finish();
    expect(await stopped).toBe('stopped');
    expect((await client.get(Lease, key('handover')))?.spec?.holderIdentity).toBeUndefined();

    start('handover', { reconcile: async () => void steps.push('b starts') }, election('b'));
    await eventually(() => expect(steps).toEqual(['a starts', 'a finishes', 'b starts']));
    expect((await client.get(Lease, key('handover')))?.spec).toMatchObject({
      holderIdentity: 'b',
      leaseTransitions: 1,
      renewTime: expect.stringMatching(/\.\d{6}Z$/),
    });
  });

  test('that is cut off stops its work before another leads', async () => {
    const election = (identity: string) => ({ lease: key('cut'), identity, leaseSeconds: 6 });
    const steps: string[] = [];
    await client.create(Widgets, { metadata: key('cut') });
    const untilAborted = async ({ signal }: Reconciliation<Widget>) => {
      steps.push('a starts');
      await once(signal, 'abort');
      steps.push('a is aborted');
    };
    const a = start('cut', { reconcile: untilAborted }, { client: proxy().client(), election: election('a') });
    await eventually(() => expect(steps).toEqual(['a starts']));
    start('cut', { reconcile: async () => void steps.push('b starts') }, { election: election('b') });
    proxy().refuse();
    expect(await a.ended).toMatch(/^Leadership is lost/);
    await eventually(() => expect(steps).toEqual(['a starts', 'a is aborted', 'b starts']));
  });
});

test('a leader whose renewal got no answer but landed reads again and goes on leading', async () => {
  const exchanges: string[] = [];
  const onResponse = (method: string, code: number) => {
    // After the read that begins the first renewal, so that the answer to its write is the one lost.
    if (exchanges.push(`${method} ${code}`) === 3) proxy().dropAnswers();
  };
  const election = new LeaderElection(proxy().client({ onResponse }), { lease: key('landed'), identity: 'a' }, log);
  const shutdown = new AbortController();
  await election.acquire(shutdown.signal);
  const acquired = await client.get(Lease, key('landed'));
  const held = election.hold(shutdown.signal);
  stops.push(() => {
    shutdown.abort();
    return held;
  });

  await eventually(async () => expect((await client.get(Lease, key('landed')))?.spec).not.toEqual(acquired?.spec));
  expect(exchanges).not.toContain('PUT 200');
  // The write with no answer is given up only once the second try has succeeded.
  await eventually(() =>
    expect(exchanges.slice(0, 6)).toEqual(['GET 404', 'POST 201', 'GET 200', 'GET 200', 'PUT 200', 'PUT 0']),
  );
  shutdown.abort();
  await held;
  expect((await client.get(Lease, key('landed')))?.spec).toMatchObject({ holderIdentity: 'a', leaseTransitions: 0 });
});
