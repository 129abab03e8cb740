import { buildMonitoringConditions } from '../../../../../controller/cluster/features/monitoring/status';
import type { ContainerStatus } from '../../../../../kube/resources';
import { planCluster } from '../../decisions';
import { type Changes, observed, pod, settings } from '../../fixtures';

function getConditions(changes: Changes) {
  const state = observed(changes);
  return buildMonitoringConditions(state, planCluster(state, settings));
}

test('a database that asks for no monitoring has no monitoring condition', () => {
  expect(getConditions({})).toEqual([]);
});

test.each([
  ['present', 'present', true, 'MonitorsCreated'],
  ['present', 'absent', false, 'NotCreated'],
  ['absent', 'kindMissing', false, 'OperatorNotInstalled'],
] as const)('with the ServiceMonitor %s and the rule %s, Monitored is %s', (serviceMonitor, rule, status, reason) => {
  const changes = { spec: { monitoring: { enabled: true } }, monitors: { serviceMonitor, rule } };
  expect(getConditions(changes)).toMatchObject([{ type: 'Monitored', status, reason }]);
});

test.each<[ContainerStatus['state'], boolean, string]>([
  [{ running: {} }, false, 'Running'],
  [{ waiting: { reason: 'ContainerCreating' } }, false, 'NotStarted'],
  [{ waiting: { reason: 'ErrImagePull' } }, true, 'ImageNotPulled'],
  [{ waiting: { reason: 'ImagePullBackOff' } }, true, 'ImageNotPulled'],
  [{ waiting: { reason: 'CrashLoopBackOff' } }, true, 'Exits'],
  [{ terminated: { exitCode: 1 } }, true, 'Exits'],
  [{ waiting: { reason: 'CreateContainerError' } }, true, 'CreateContainerError'],
])('with the exporter %j, ExporterFailing is %s: %s', (state, status, reason) => {
  const containerStatuses = [{ name: 'exporter', state } as ContainerStatus];
  const changes = { spec: { monitoring: { exporterImage: 'exporter:1' } }, pods: [pod(0, {}, { containerStatuses })] };
  expect(getConditions(changes)).toMatchObject([{ type: 'ExporterFailing', status, reason }]);
});
