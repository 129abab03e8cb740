import type { NodeState } from '../../../controller/cluster/model/nodes';
import type { Observed } from '../../../controller/cluster/model/observed';
import type { PersistentVolumeClaim, Pod, Service } from '../../../kube/resources';
import { clusterKind, type ClusterSpec, type ClusterStatus } from '../../../lib/api/v1/cluster/kind';
import { clusterLabels, MANAGED_LABELS } from '../../../lib/api/v1/names';
import { POD_NAME_LABEL, TERM_ANNOTATION } from '../../../lib/api/wire/instance';
import { type InstanceReport, REPORT_ANNOTATION } from '../../../lib/api/wire/instance-report';
import { buildInitialRecord, type ClusterRecord } from '../../../lib/api/wire/record';
import { buildStatefulSet, DECISION_TIME, planCluster, PLATFORM } from './decisions';

export const NOW = DECISION_TIME;

export const settings = PLATFORM;

const labels = { ...clusterLabels('db'), ...MANAGED_LABELS };

/** Builds the record of term 2, in which db-0 is the primary. */
export function record(overrides: Partial<ClusterRecord> = {}, ordinals = [0, 1, 2]): ClusterRecord {
  const ids = ordinals.map((ordinal) => `db-${ordinal}/v`);
  return {
    ...buildInitialRecord(),
    term: 2,
    primaryTerm: 2,
    primary: 'db-0/v',
    members: ids.map((id) => ({ id, address: '', boot: '', admitted: true })),
    history: [{ timeline: 2, fork: 100 }],
    quorum: { standbys: ids.slice(1), k: 1 },
    ...overrides,
  };
}

export function report(ordinal: number, overrides: Partial<InstanceReport> = {}): InstanceReport {
  const [role, state] = ordinal === 0 ? (['primary', 'Serving'] as const) : (['standby', 'Streaming'] as const);
  const facts = { term: 2, timeline: 2, version: '16.4', generation: 1, pendingRestart: [] };
  return { format: 1, role, ready: true, state, message: `${state}.`, stuck: false, ...facts, ...overrides };
}

export function pod(ordinal: number, reported: Partial<InstanceReport> | null = {}, status: Pod['status'] = {}): Pod {
  const annotations = reported ? { [REPORT_ANNOTATION]: JSON.stringify(report(ordinal, reported)) } : undefined;
  const ports = [{ name: 'postgresql', containerPort: 5432 }];
  return {
    metadata: { name: `db-${ordinal}`, labels: { ...labels, 'controller-revision-hash': 'one' }, annotations },
    spec: { nodeName: `node-${ordinal}`, containers: [{ name: 'postgresql', image: 'running:16', ports }] },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }], ...status },
  };
}

export function pvc(ordinal: number, storage = '10Gi', status: object = {}): PersistentVolumeClaim {
  return {
    metadata: { name: `data-db-${ordinal}`, labels },
    spec: { storageClassName: 'standard', resources: { requests: { storage } } },
    status: { phase: 'Bound', capacity: { storage }, ...status },
  };
}

/**
 * Builds the nodes of the three pods, which are Ready unless `changes` says otherwise. `null` stands for a deleted
 * node.
 */
export function nodes(changes: Record<string, Partial<NodeState> | null> = {}): Observed['nodes'] {
  const names = ['node-0', 'node-1', 'node-2'].filter((name) => changes[name] !== null);
  return new Map(names.map((name) => [name, { name, hostname: name, draining: false, ...changes[name] }]));
}

export function service(selected: string | undefined, term: string | undefined): Service {
  return {
    metadata: { name: 'db-rw', annotations: term === undefined ? {} : { [TERM_ANNOTATION]: term } },
    spec: { selector: selected === undefined ? undefined : { ...clusterLabels('db'), [POD_NAME_LABEL]: selected } },
  };
}

export interface Changes extends Partial<Observed> {
  readonly spec?: Partial<ClusterSpec>;
  readonly status?: ClusterStatus;
  readonly replicas?: number;
  readonly revision?: string;
}

/** Builds the observation of three healthy instances of PostgreSQL 16, with `changes` applied. */
export function observed({ spec, status, replicas = 3, revision = 'one', ...changes }: Changes = {}): Observed {
  const { apiVersion, kind } = clusterKind;
  const metadata = { name: 'db', namespace: 'team', uid: 'uid', generation: 1 };
  const cluster = { apiVersion, kind, metadata, spec: { instances: 3, version: '16', storage: { size: '10Gi' } } };
  const healthy: Observed = {
    cluster,
    record: record(),
    pausedByCommand: false,
    statefulSet: undefined,
    configMap: undefined,
    readWriteService: service('db-0', '2'),
    pods: [pod(0), pod(1), pod(2)],
    pvcs: [pvc(0), pvc(1), pvc(2)],
    backupRequests: [],
    verification: {},
    pooler: { deployment: undefined, pods: [] },
    storageClasses: new Map([
      ['standard', { metadata: { name: 'standard' }, provisioner: 'p', allowVolumeExpansion: true }],
    ]),
    nodes: nodes(),
    volumes: new Map(),
  };
  const plan = { ...planCluster(healthy, settings), pods: replicas };
  const built = buildStatefulSet(plan, settings);
  const statefulSet = {
    metadata: { ...built.metadata, generation: 1 },
    spec: built.spec,
    status: { replicas, observedGeneration: 1, updateRevision: revision },
  };
  return { ...healthy, statefulSet, cluster: { ...cluster, spec: { ...cluster.spec, ...spec }, status }, ...changes };
}
