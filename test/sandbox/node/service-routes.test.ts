import type { Pod } from '../../../kube/resources';
import { buildRoutes } from '../../../sandbox/node/service-routes';

function pod(podIP: string, { ready = true, phase = 'Running', ...metadata }: any = {}): Pod {
  return {
    metadata: { name: podIP, namespace: 'a', labels: { app: 'db' }, ...metadata },
    spec: { containers: [{ name: 'c', ports: [{ name: 'sql', containerPort: 6000 }] }] },
    status: { podIP, phase, conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
  };
}

const ending = { deletionTimestamp: '2026-01-01T00:00:00Z' };

test.each<[string, object, Pod[], string[]]>([
  ['ready pods', {}, [pod('1'), pod('2', { ready: false }), pod('3')], ['1', '3']],
  ['no pod of another namespace or label', {}, [pod('1', { namespace: 'b' }), pod('2', { labels: {} })], []],
  ['no ending pod while another serves', {}, [pod('1', ending), pod('2')], ['2']],
  ['an ending pod as the last resort', {}, [pod('1', ending), pod('2', { ready: false })], ['1']],
  [
    'unready pods on request, but not finished ones',
    { publishNotReadyAddresses: true },
    [pod('1', { ready: false }), pod('2', { phase: 'Failed' })],
    ['1'],
  ],
])('a Service leads to %s', (_, extra, pods, hosts) => {
  const spec = { clusterIP: 'ip', selector: { app: 'db' }, ports: [{ port: 5432, targetPort: 'sql' }], ...extra };
  expect(buildRoutes({ metadata: { name: 's', namespace: 'a' }, spec }, pods)).toEqual([
    { host: 'ip', port: 5432, endpoints: hosts.map((host) => ({ host, port: 6000 })) },
  ]);
});
