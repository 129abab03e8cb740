import { getCatalogEntry } from '../../../../controller/cluster/core/plan';
import { buildRestartRequest, planRolloutStep } from '../../../../controller/cluster/core/rollout/decide';
import { buildRolloutFindings } from '../../../../controller/cluster/core/rollout/status';
import type { Pod } from '../../../../kube/resources';
import { listClusterChanges } from '../../../../lib/api/derive/changes';
import { findMostSevereEffect } from '../../../../lib/api/derive/changes/effects';
import type { ClusterSpec } from '../../../../lib/api/v1/cluster/kind';
import type { InstanceReport } from '../../../../lib/api/wire/instance-report';
import { buildInitialRecord } from '../../../../lib/api/wire/record';
import { buildStatefulSet, planCluster } from '../decisions';
import { type Changes, NOW, observed, pod, record, settings } from '../fixtures';

type Reported = Partial<InstanceReport>;

const fresh = (ordinal: number, reported: Reported = {}): Pod =>
  pod(ordinal, { lagBytes: 0, startedAt: `t${ordinal}`, ...reported });
const aged = (made: Pod): Pod => ({
  ...made,
  metadata: { ...made.metadata, labels: { 'controller-revision-hash': 'zero' } },
});
const old = (ordinal: number, reported: Reported = {}): Pod => aged(fresh(ordinal, reported));
const all = (make: typeof fresh, reported: Reported = {}): Pod[] => [0, 1, 2].map((ordinal) => make(ordinal, reported));

const raised: Reported = { pendingRestart: ['max_connections'] };
const lowered: Reported = { ...raised, primaryFirst: ['max_connections'] };
const mixed: Reported = { ...lowered, pendingRestart: ['max_connections', 'shared_buffers'] };
const refusing: Reported = { configurationError: 'It cannot start.' };
const crashing = pod(1, null, {
  containerStatuses: [{ name: 'postgresql', state: { waiting: { reason: 'CrashLoopBackOff' } } }],
} as Pod['status']);
const closed: Partial<ClusterSpec> = { maintenance: { window: 'Sun:03:00-Sun:04:00' } };
const lone: Changes = { spec: { instances: 1 }, replicas: 1, record: record({ quorum: { standbys: [], k: 0 } }, [0]) };
const standby: Changes = { spec: { standby: { host: 'old', credentialsSecret: 's' } }, record: buildInitialRecord() };

function given(changes: Changes) {
  const seen = observed(changes);
  return [seen, planCluster(seen, settings), NOW] as const;
}

test.each<[string, Changes, string]>([
  ['nothing is due', { pods: all(fresh), spec: closed }, 'done'],
  ['a standby goes first', { pods: all(old) }, 'replace db-1'],
  ['the next standby goes second', { pods: [old(0), fresh(1), old(2)] }, 'replace db-2'],
  ['the primary goes last', { pods: [old(0), fresh(1), fresh(2)] }, 'replace db-0'],
  ['a missing pod is waited for', { pods: [old(0), old(2)] }, 'wait db-1'],
  ['a standby that lags is waited for', { pods: [old(0), fresh(1, { lagBytes: 2 ** 30 }), old(2)] }, 'wait db-1'],
  [
    'a standby that has lost its stream is waited for',
    { pods: [old(0), fresh(1, { state: 'NotStreaming' }), old(2)] },
    'wait db-1',
  ],
  ['a standby with an earlier spec is waited for', { pods: [old(0), old(1), old(2, { generation: 0 })] }, 'wait db-2'],
  [
    'a standby that is copying is waited for',
    { pods: [old(0), old(1), old(2, { ready: false, state: 'Copying' })] },
    'wait db-2',
  ],
  [
    'a standby outside the quorum is waited for',
    { pods: [old(0), fresh(1), old(2)], record: record({ quorum: { standbys: ['db-2/v'], k: 1 } }) },
    'wait db-1',
  ],
  ['a standby that is leaving is waited for', { pods: all(old), spec: { instances: 2 } }, 'wait db-2'],
  ['an election is waited for', { pods: all(old), record: record({ term: 3 }) }, 'wait db-0'],
  ['a lost record is waited for', { pods: all(old), record: undefined }, 'wait db-0'],
  ['an outdated standby that is down goes first', { pods: [old(0), old(1), old(2, { ready: false })] }, 'replace db-2'],
  ['the window is closed', { pods: all(old), spec: closed }, 'wait-for-window'],
  ['the window closes half-way', { pods: [old(0), fresh(1), fresh(2)], spec: closed }, 'wait-for-window'],
  ['a new pod that crashes stops it', { pods: [old(0), crashing, old(2)] }, 'wait db-1'],
  [
    'a revert replaces a pod that crashes, even outside the window',
    { pods: [fresh(0), aged(crashing), fresh(2)], spec: closed },
    'replace db-1',
  ],
  ['a setting restarts a standby in its pod', { pods: all(fresh, raised) }, 'restart db-1'],
  [
    'a setting restarts the primary by a switchover',
    { pods: [fresh(0, raised), fresh(1), fresh(2)] },
    'switchover db-0',
  ],
  ['a lowered setting restarts the primary first', { pods: all(fresh, lowered) }, 'restart db-0'],
  [
    'standbys wait until they have replayed a lowered setting',
    { pods: [fresh(0), fresh(1, lowered), fresh(2, lowered)] },
    'wait db-1',
  ],
  ['other changed settings are tried on standbys before one is lowered', { pods: all(fresh, mixed) }, 'restart db-1'],
  [
    'an outdated primary lowers a setting before it hands over',
    { pods: [old(0, lowered), fresh(1, lowered), fresh(2, lowered)] },
    'restart db-0',
  ],
  ['a refused setting stops it', { pods: [fresh(0, raised), fresh(1, refusing), fresh(2, raised)] }, 'stopped db-1'],
  ['a new pod may accept what old ones refuse', { pods: all(old, refusing) }, 'replace db-1'],
  ['a single instance restarts in its pod', { ...lone, pods: [fresh(0, raised)] }, 'restart db-0'],
  [
    'a single outdated instance gets a new pod, which also lowers a setting',
    { ...lone, pods: [old(0, lowered)] },
    'replace db-0',
  ],
  ['a replica cluster restarts by replacing its pods', { ...standby, pods: all(fresh, raised) }, 'replace db-0'],
  [
    'a replica cluster does not restart for a setting that its source keeps high',
    { ...standby, pods: all(fresh, lowered) },
    'wait-for-source',
  ],
  ['nothing happens while the spec is paused', { pods: all(old), spec: { paused: true } }, 'done'],
  ['nothing happens while a command has paused the cluster', { pods: all(old), pausedByCommand: true }, 'done'],
  ['nothing happens during hibernation', { pods: all(old), spec: { hibernated: true } }, 'done'],
])('the rollout: %s', (_, changes, expected) => {
  const step = planRolloutStep(...given(changes));
  expect('instance' in step ? `${step.kind} ${step.instance}` : step.kind).toBe(expected);
});

test('a request to restart names one start of one server', () => {
  expect(buildRestartRequest(...given({ pods: all(fresh, raised) }))).toEqual({
    kind: 'restart',
    pod: 'db-1',
    startedAt: 't1',
  });
  expect(buildRestartRequest(...given({ pods: all(fresh, raised), spec: closed }))).toBeUndefined();
});

function templateFor(spec: Partial<ClusterSpec>, platform = settings) {
  const plan = planCluster(observed({ spec }), platform);
  return buildStatefulSet(plan, platform).spec!.template;
}

test('while a rollout waits, the status names the instances, the changes and the time', () => {
  const { image } = given({})[1];
  const made = (ordinal: number): Pod => {
    const { metadata, status } = old(ordinal, raised);
    const annotations = { ...metadata.annotations, ...templateFor({}).metadata?.annotations };
    return { metadata: { ...metadata, annotations }, spec: { containers: [{ name: 'postgresql', image }] }, status };
  };
  const spec = { ...closed, resources: { limits: { cpu: 2 } } };
  expect(buildRolloutFindings(...given({ pods: all(made), spec }))).toEqual({
    status: {
      instances: ['db-0', 'db-1', 'db-2'],
      changes: ['spec.resources', 'max_connections'],
      notBefore: '2026-06-07T03:00:00Z',
    },
    pending: { reason: 'OutsideMaintenanceWindow', message: expect.stringContaining('opens at 2026-06-07T03:00:00Z') },
  });
});

test.each<Partial<ClusterSpec>>([
  { instances: 5 },
  { version: '16.5' },
  { image: 'postgis:16' },
  { storage: { size: '20Gi' } },
  { resources: { requests: { memory: '2Gi' } } },
  { parameters: { work_mem: '8MB' } },
  { roles: [{ name: 'reader' }], databases: [{ name: 'orders' }] },
  { networking: { port: 6543 } },
  { networking: { ssl: false, dnsNames: ['db.example.com'], serviceType: 'NodePort', issuerRef: { name: 'ca' } } },
  { highAvailability: { failoverTimeout: '9s' } },
  { scheduling: { priorityClassName: 'high' } },
  { podMetadata: { labels: { team: 'blue' } } },
  { serviceAccount: { annotations: { role: 'backups' } } },
  { pooler: {} },
  { monitoring: { enabled: true } },
  { monitoring: { enabled: true, exporterImage: 'exporter:1' } },
  { security: { encryption: { enabled: true } } },
  closed,
])('the pod template changes for %j exactly if a rolling restart is predicted', (spec) => {
  const before = observed().cluster.spec;
  const foretold = findMostSevereEffect(listClusterChanges(before, { ...before, ...spec })) === 'RollingRestart';
  expect(JSON.stringify(templateFor(spec)) !== JSON.stringify(templateFor({}))).toBe(foretold);
});

describe('the catalog', () => {
  const moved = { ...settings, catalog: { '16': 'pg:16.9', '16.2': 'pg:16.2' } };
  const status = { catalogEntry: { version: '16', image: 'running:16' } };

  test.each<[string, Partial<ClusterSpec>, string]>([
    ['moves no cluster by itself', {}, 'running:16'],
    ['is followed with autoUpgrade', { maintenance: { autoUpgrade: true } }, 'pg:16.9'],
    ['is asked for another version', { version: '16.2' }, 'pg:16.2'],
    ['yields to spec.image', { image: 'postgis', maintenance: { autoUpgrade: true } }, 'postgis'],
  ])('%s', (_, spec, image) => expect(planCluster(observed({ spec, status }), moved).image).toBe(image));

  test.each<[string, Changes, object | undefined]>([
    ['is noted once every pod runs it', {}, status.catalogEntry],
    ['stays while another is rolled out', { status, spec: { version: '16.2' } }, status.catalogEntry],
    ['stays while another major is asked for', { status, spec: { version: '17' } }, status.catalogEntry],
    ['is forgotten under spec.image', { status, spec: { image: 'running:16' } }, undefined],
  ])('its entry in the status %s', (_, changes, expected) => {
    const seen = observed(changes);
    expect(getCatalogEntry(seen, planCluster(seen, { ...settings, catalog: { '16': 'running:16' } }))).toEqual(
      expected,
    );
  });
});
