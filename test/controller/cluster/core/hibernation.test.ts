import { shouldStopPods } from '../../../../controller/cluster/core/hibernation';
import { buildInstanceConfigMap } from '../../../../controller/cluster/core/instance-config';
import { findCondition } from '../../../../lib/api/schema/conditions';
import { buildInstanceConfig, clusterStatus, planCluster } from '../decisions';
import { type Changes, NOW, observed, pod, record, settings } from '../fixtures';

const spec = { hibernated: true };
const sleeping = planCluster(observed({ spec }), settings);
const woken: Changes = {
  configMap: buildInstanceConfigMap(sleeping, buildInstanceConfig(sleeping)),
  record: record({ quorum: { standbys: [], k: 0 } }),
};

test.each<[string, Changes, boolean, boolean, string, string]>([
  ['the agents are told first', { spec, pods: [pod(0, { generation: 0 })] }, true, false, 'Running', 'Hibernating'],
  ['then the pods stop', { spec }, true, true, 'Running', 'Hibernating'],
  ['the pods are stopping', { spec, replicas: 0 }, true, true, 'Pending', 'Hibernating'],
  ['the cluster is hibernated', { spec, replicas: 0, pods: [] }, true, true, 'Succeeded', 'Hibernated'],
  [
    'waking waits for an asynchronous primary',
    { ...woken, pods: [pod(1), pod(2)] },
    true,
    false,
    'Pending',
    'PodMissing',
  ],
  ['waking ends when the primary serves', woken, false, false, 'Running', 'Settled'],
  [
    'waking does not wait for a synchronous primary',
    { ...woken, record: record(), pods: [pod(1)] },
    false,
    false,
    'Pending',
    'PodMissing',
  ],
])('hibernation: %s', (_, changes, noFailover, stops, phase, progressing) => {
  const seen = observed(changes);
  const plan = planCluster(seen, settings);
  const status = clusterStatus(seen, plan, { failures: [] }, NOW);
  expect([buildInstanceConfig(plan).paused, shouldStopPods(seen, plan)]).toEqual([noFailover, stops]);
  expect([status.phase, findCondition(status.conditions, 'Progressing')?.reason]).toEqual([phase, progressing]);
});
