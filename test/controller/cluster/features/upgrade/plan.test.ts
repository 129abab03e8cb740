import { planRolloutStep } from '../../../../../controller/cluster/core/rollout/decide';
import { readImagePair, UPGRADE_ANNOTATION } from '../../../../../controller/cluster/features/upgrade/manifests';
import type { Observed } from '../../../../../controller/cluster/model/observed';
import type { Pod } from '../../../../../kube/resources';
import { findCondition } from '../../../../../lib/api/schema/conditions';
import type { ClusterRecord } from '../../../../../lib/api/wire/record';
import { buildStatefulSet, clusterStatus, planCluster } from '../../decisions';
import { type Changes, NOW, observed, pod, record, settings } from '../../fixtures';

const OLD = 'r.example.com/postgresql:16';
const NEW = 'r.example.com/postgresql:17';
const imagePair = { from: 16, fromImage: OLD, image: NEW };
const ID = 'uid-1';

const asked = (changes: Changes = {}) =>
  observed({
    ...changes,
    spec: { version: '17', ...changes.spec },
    status: { version: '16.4', image: OLD, ...changes.status },
  });
const preflight = (status: Pod['status'], id = ID): Pod => ({
  metadata: { name: 'db.upgrade', annotations: { [UPGRADE_ANNOTATION]: id } },
  status,
});
const getTemplate = (seen: Observed) => {
  const plan = planCluster(seen, settings);
  return buildStatefulSet(plan, settings);
};
/** Builds the cluster with the StatefulSet that it has after the preflight of the images has passed. */
function prepared(changes: Changes = {}): Observed {
  const seen = asked(changes);
  const { spec } = getTemplate(asked({ preflight: preflight({ phase: 'Succeeded' }) }));
  return { ...seen, statefulSet: { ...seen.statefulSet!, spec } };
}
const at = (upgrade: Partial<ClusterRecord['upgrade']>, changes: Partial<ClusterRecord> = {}) =>
  record({
    upgrade: { id: ID, from: 16, to: 17, attempt: 1, stage: 'running', by: 'db-0/v', term: 2, ...upgrade },
    ...changes,
  });
const switched = { at: '2026-06-01T11:00:00.500Z', systemId: 'new', checkpoint: 1, history: [], keeper: null };
const done = at({ stage: 'done', term: 1, switched });
const upgradedPods = [0, 1, 2].map((ordinal) => pod(ordinal, { version: '17.2' }));
const backup = { destination: 's3://bucket/db' };
const backedUpAt = (startedAt: string) => ({
  backup: {
    ...backup,
    last: { id: '', type: 'Full', startedAt, finishedAt: '', databaseBytes: 0, storedBytes: 0 } as const,
  },
});
const crashed = {
  name: 'postgresql',
  state: { terminated: { exitCode: 1, message: 'It has PostgreSQL 16, not 17.\n' } },
};

test.each<[string, Observed, string, string, boolean, boolean]>([
  ['a raised major', asked(), 'Preparing', 'throwaway pod', false, false],
  [
    'the preflight of an earlier upgrade',
    asked({ preflight: preflight({ phase: 'Succeeded' }, 'x') }),
    'Preparing',
    'throwaway',
    false,
    false,
  ],
  [
    'a failed preflight',
    asked({ preflight: preflight({ phase: 'Failed', containerStatuses: [crashed as never] }) }),
    'Blocked',
    '16, not 17',
    false,
    false,
  ],
  [
    'a passed preflight',
    asked({ preflight: preflight({ phase: 'Succeeded' }) }),
    'Preparing',
    'Restarting',
    true,
    false,
  ],
  ['a paused cluster', asked({ spec: { paused: true } }), 'Waiting', 'resumed', false, false],
  ['a hibernated cluster', asked({ spec: { hibernated: true } }), 'Waiting', 'woken', false, false],
  [
    'a replica cluster',
    asked({ spec: { standby: backup }, record: record({ primary: null }) }),
    'Blocked',
    'its source',
    false,
    false,
  ],
  ['pods of the earlier template', prepared({ revision: 'two' }), 'Preparing', 'Restarting', true, false],
  [
    'a closed window',
    prepared({ spec: { maintenance: { window: 'Sun:03:00-Sun:04:00' } } }),
    'Waiting',
    'opens at',
    true,
    true,
  ],
  ['prepared pods', prepared(), 'Preparing', 'the primary', true, true],
  [
    'a failed check',
    prepared({ pods: [pod(0, { upgrade: { id: ID, stage: 'Blocked', message: 'No.' } }), pod(1), pod(2)] }),
    'Blocked',
    'No.',
    true,
    true,
  ],
  ['pg_upgrade at work', prepared({ record: at({}) }), 'Upgrading', 'db-0', true, true],
  [
    'a revert while pg_upgrade runs',
    prepared({ record: at({}), spec: { version: '16' } }),
    'Upgrading',
    'db-0',
    true,
    false,
  ],
  [
    'a revert after the switch',
    prepared({ record: at({ stage: 'switched' }, { term: 3 }), spec: { version: '16' } }),
    'Upgrading',
    'copied',
    true,
    false,
  ],
  [
    'a refusal',
    prepared({ record: at({ stage: 'failed', note: 'No.' }) }),
    'Failed',
    'No. PostgreSQL 16 keeps',
    true,
    true,
  ],
  ['the third kill', prepared({ record: at({ attempt: 3, term: 1 }) }), 'Failed', '3 times', true, true],
  [
    'a standby that copies',
    prepared({ record: done, pods: upgradedPods.slice(0, 2) }),
    'Finishing',
    'db-2',
    true,
    false,
  ],
  [
    'no new backup',
    prepared({ record: done, pods: upgradedPods, spec: { backup }, status: backedUpAt('2026-06-01T10:59:50Z') }),
    'Finishing',
    'backup',
    true,
    false,
  ],
  [
    'a new backup',
    prepared({ record: done, pods: upgradedPods, spec: { backup }, status: backedUpAt('2026-06-01T11:00:05Z') }),
    'Completed',
    '17 serves',
    false,
    false,
  ],
])('the stage of the upgrade with %s', (_, seen, stage, text, paired, ordered) => {
  const { upgrade } = clusterStatus(seen, planCluster(seen, settings), { failures: [] }, NOW);
  expect(upgrade).toMatchObject({ id: ID, from: 16, to: 17, stage, message: expect.stringContaining(text) });
  expect(readImagePair(getTemplate(seen))).toEqual(paired ? imagePair : undefined);
  expect(planCluster(seen, settings).upgrade?.order !== undefined).toBe(ordered);
});

test.each([
  [3, true],
  [1, false],
])('before an upgrade of %i instances, the status mentions unlogged tables: %s', (instances, told) => {
  const seen = asked({ spec: { instances } });
  const { upgrade } = clusterStatus(seen, planCluster(seen, settings), { failures: [] }, NOW);
  expect([upgrade?.stage, upgrade?.message.includes('unlogged')]).toEqual(['Preparing', told]);
});

const imageIn = (seen: Observed) => getTemplate(seen).spec!.template.spec!.containers[0]!.image;

test('the old image stays until the new image has passed the preflight, and comes back with a revert', () => {
  const reverted = prepared({ record: at({ stage: 'failed' }), spec: { version: '16' } });
  expect([imageIn(asked()), imageIn(prepared()), imageIn(reverted)]).toEqual([OLD, NEW, OLD]);
  expect(planCluster(reverted, settings).upgrade).toBeUndefined();
});

test('a revert that came too late leaves the new image on the new data, and says so', () => {
  const seen = prepared({ record: done, pods: upgradedPods, spec: { version: '16' } });
  const status = clusterStatus(seen, planCluster(seen, settings), { failures: [] }, NOW);
  expect([imageIn(seen), status.image]).toEqual([NEW, NEW]);
  expect(findCondition(status.conditions, 'ReconciliationFailed')?.reason).toBe('VersionBelowData');
});

test('with the record lost, the pods keep both versions whatever the spec says', () => {
  const { upgrade } = clusterStatus(prepared(), planCluster(prepared(), settings), { failures: [] }, NOW);
  const seen = prepared({ record: undefined, spec: { version: '16' }, status: { upgrade } });
  expect(readImagePair(getTemplate(seen))).toEqual(imagePair);
});

test('rolling restarts prepare the pods, and stop once the upgrade has begun', () => {
  const step = (seen: Observed) => planRolloutStep(seen, planCluster(seen, settings), NOW).kind;
  expect(step(prepared({ revision: 'two' }))).not.toBe('done');
  expect(step(prepared({ revision: 'two', record: at({}) }))).toBe('done');
  expect(step(prepared({ revision: 'two', record: at({ stage: 'switched', term: 1 }) }))).toBe('done');
});
