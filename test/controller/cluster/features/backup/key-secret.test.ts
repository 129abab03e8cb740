import type { ClusterStatus } from '../../../../../lib/api/v1/cluster/kind';
import { clusterStatus, planCluster } from '../../decisions';
import { NOW, observed, pod, settings } from '../../fixtures';
import { destination, working } from './fixtures';

/**
 * One commit to the spec: its `security.encryption`, the Secret with which the primary then opens the archive, and the
 * destination if it is not the usual one.
 */
type Commit = [encryption: object | undefined, opens?: string, destination?: string];

function afterCommits(commits: Commit[], keyCreatedAt?: string) {
  let status: ClusterStatus | undefined;
  const steps = commits.map(([encryption, archiveKeySecret, place = destination]) => {
    const backup = { ...working, destination: place, facts: { ...working.facts, archiveKeySecret, keyCreatedAt } };
    const spec = { backup: { destination: place }, ...(encryption && { security: { encryption } }) };
    const seen = observed({ spec, status, pods: [pod(0, { backup }), pod(1), pod(2)] });
    const plan = planCluster(seen, settings);
    status = clusterStatus(seen, plan, { failures: [] }, NOW);
    return { keySecret: plan.backup?.keySecret, cluster: { ...seen.cluster, status } };
  });
  return steps.at(-1)!;
}

const ON = { enabled: true };
const MINE: Commit = [{ ...ON, keySecret: 'mine' }, 'mine'];

test.each<[string, Commit[], string]>([
  ['the section is deleted', [MINE, [undefined], [undefined]], 'mine'],
  ['the section is deleted under an agent that does not report its key', [[MINE[0]], [undefined], [undefined]], 'mine'],
  ['only keySecret is deleted', [MINE, [ON]], 'mine'],
  ['encryption is turned off, and on again', [MINE, [undefined], [ON]], 'mine'],
  ['another Secret is named', [MINE, [{ ...ON, keySecret: 'other' }]], 'other'],
  ['a wrong name is reverted', [[ON, 'db.backup-key'], [{ ...ON, keySecret: 'typo' }], [ON]], 'db.backup-key'],
  ['the destination changes too', [MINE, [ON, undefined, 's3://other/db']], 'db.backup-key'],
  ['nothing was ever encrypted', [[undefined], [ON]], 'db.backup-key'],
])('the Secret of the backup key when %s', (_, commits, expected) => {
  const { keySecret, cluster } = afterCommits(commits);
  expect([keySecret, cluster.status.backup?.keySecret]).toEqual([expected, expected]);
});

test('under an agent that does not report its key, a deleted keySecret stays in use only if the archive is encrypted', () => {
  const commits: Commit[] = [[MINE[0]], [ON]];
  expect(afterCommits(commits, '2026-06-01T00:00:00Z').keySecret).toBe('mine');
  expect(afterCommits(commits).keySecret).toBe('db.backup-key');
});

test("a restore gets the source cluster's key, even if the source's spec no longer names it", () => {
  const sourceCluster = afterCommits([MINE, [undefined]]).cluster;
  const spec = { bootstrap: { restore: { cluster: 'db' } } };
  const copy = observed({ spec, sourceCluster, record: undefined, pods: [], status: undefined });
  expect(planCluster(copy, settings).source).toMatchObject({ archive: { keySecret: 'mine' } });
});
