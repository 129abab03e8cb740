// The bundled controller, on a control plane of its own, so that the platform under test keeps its settings.
import { Secret, Service } from '../../kube/resources';
import { ControlPlane } from '../fleet/control-plane';
import { ControllerProcess } from '../fleet/controller-process';
import { Clusters, declareCluster, isFailing, isObserved } from '../fleet/members';
import { OtlpReceiver } from '../support/otlp-receiver';
import { sandboxOnly } from '../support/sandbox-only';

const receiver = new OtlpReceiver();
const namespace = 'default';

afterAll(() => receiver.stop());

async function reconcileTwo(plane: ControlPlane) {
  const { admin } = plane;
  const controller = await ControllerProcess.start(plane);
  await admin.create(Service, { metadata: { name: 'bad-ro', namespace }, spec: { clusterIP: 'None' } });
  for (const name of ['good', 'bad']) await admin.create(Clusters, declareCluster(namespace, name));
  const read = (name: string) => admin.get(Clusters, { name, namespace });
  await controller.until(
    'both are current',
    async () => isObserved(await read('good')) && isFailing(await read('bad')),
  );
  await controller.stop();
  const secrets = await admin.list(Secret, { namespace });
  const hidden = secrets.flatMap(({ data = {} }) =>
    Object.entries(data).flatMap(([key, value]) => (/password|key/.test(key) ? [value, atob(value)] : [])),
  );
  return { hidden, log: controller.log() };
}

sandboxOnly("Platform's tracing gives a trace for each run, with its requests and with no secret", async () => {
  const tracing = { endpoint: await receiver.start(), headersSecret: 'missing' };
  const { hidden, log } = await ControlPlane.during(reconcileTwo, { tracing });
  const { spans } = receiver;
  const findRuns = (name: string) => spans.filter(({ attributes }) => attributes['howdah.object.name'] === name);

  const [first] = findRuns('good');
  expect(first).toMatchObject({
    name: 'reconcile PostgreSQLCluster',
    failed: false,
    resource: { 'service.name': 'howdah-controller' },
  });
  const requests = spans.filter(({ parentSpanId }) => parentSpanId === first!.spanId);
  expect(requests.map(({ attributes }) => attributes)).toContainEqual({
    'http.request.method': 'PATCH',
    'http.response.status_code': 201,
    'url.path': '/apis/apps/v1/namespaces/default/statefulsets/good',
    'url.template': '/apis/apps/v1/namespaces/{namespace}/statefulsets/{name}',
  });
  expect(JSON.stringify(requests.map(({ attributes }) => attributes))).not.toContain('/bad');

  const [failure] = findRuns('bad');
  expect(failure).toMatchObject({
    failed: true,
    events: [{ 'howdah.concern': 'read-only-service', 'howdah.reason': 'NameConflict' }],
  });
  expect(log).toMatch(new RegExp(`"trace_id":"${failure!.traceId}".*NameConflict`));

  const sent = JSON.stringify(receiver.requests);
  expect(hidden.length).toBeGreaterThan(10);
  for (const secret of [...hidden, 'PRIVATE KEY', 'Bearer', 'eyJ']) expect(sent).not.toContain(secret);
});
