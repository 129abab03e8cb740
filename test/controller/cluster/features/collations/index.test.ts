import { findCondition } from '../../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../../lib/api/v1/cluster/kind';
import type { CollationReport } from '../../../../../lib/api/wire/collations';
import { clusterStatus, planCluster, transitions } from '../../decisions';
import { NOW, observed, pod, settings } from '../../fixtures';

type Reports = (CollationReport | undefined)[];

const HEALTHY: CollationReport = { changes: [], indexes: [], count: 0, differsFromPrimary: false, failures: [] };
const OUTDATED: CollationReport = {
  ...HEALTHY,
  changes: [{ collation: 'en_US.utf8 (libc)', from: '2.36', to: null }],
  indexes: [{ database: 'shop', index: 'public.names' }],
  count: 3,
};
const DIFFERING = { ...OUTDATED, differsFromPrimary: true };

function computeStatus(reports: Reports, status?: ClusterStatus): ClusterStatus {
  const seen = observed({ status, pods: reports.map((collations, ordinal) => pod(ordinal, { collations })) });
  return clusterStatus(seen, planCluster(seen, settings), { failures: [] }, NOW);
}

const getCondition = (status: ClusterStatus) => findCondition(status.conditions, 'CollationMismatch');

test.each<[string, Reports, string | undefined]>([
  ['no collation has a version, or the agents are older', [undefined, undefined, undefined], undefined],
  ['all is well', [HEALTHY, HEALTHY, HEALTHY], 'VersionsMatch'],
  ['a standby has the new image beside older agents', [undefined, DIFFERING, undefined], 'StandbyDiffers'],
  ['the primary has the new image', [OUTDATED, DIFFERING, OUTDATED], 'ReindexNeeded'],
  ['a standby has not seen the REINDEX yet', [HEALTHY, OUTDATED, HEALTHY], 'VersionsMatch'],
  ['a database cannot be opened', [{ ...HEALTHY, failures: ['shop: no locale'] }, HEALTHY, HEALTHY], 'CheckFailed'],
])('the reason of CollationMismatch when %s', (_, reports, reason) =>
  expect(getCondition(computeStatus(reports))?.reason).toBe(reason),
);

test('the message has the change, the remedy and the indexes', () => {
  expect(getCondition(computeStatus([OUTDATED, HEALTHY, HEALTHY]))?.message).toMatch(
    /from 2.36 to no version.*REINDEX.*\nIn the database shop: public.names\n2 more/,
  );
});

test('a mismatch is one event and survives a restart of the primary, and its end is an event too', () => {
  const raised = computeStatus([OUTDATED, HEALTHY, HEALTHY]);
  const restarted = computeStatus([undefined, HEALTHY, HEALTHY], raised);
  const cleared = computeStatus([HEALTHY, HEALTHY, HEALTHY], restarted);
  expect(transitions(computeStatus([HEALTHY, HEALTHY, HEALTHY]), raised)).toMatchObject([
    { type: 'Warning', reason: 'CollationMismatch' },
  ]);
  expect([getCondition(restarted), transitions(raised, restarted)]).toEqual([getCondition(raised), []]);
  expect(transitions(restarted, cleared)).toMatchObject([{ type: 'Normal', reason: 'CollationsMatch' }]);
});
