import { buildSourceFindings } from '../../../../../controller/cluster/features/bootstrap';
import { buildInstanceView } from '../../../../../lib/api/derive/instances';
import type { ClusterStatus } from '../../../../../lib/api/v1/cluster/kind';
import { planCluster } from '../../decisions';
import { observed, pod, settings } from '../../fixtures';

const follows = { host: 'old', port: 5432, credentialsSecret: 'old' };
const plan = { ...planCluster(observed({}), settings), source: { kind: 'standby' as const, follows, promote: false } };

function behindBy(lagBytes: number, ordinal: number) {
  const following = { source: 'old:5432', lagBytes, reason: 'Following', message: 'Following.' };
  return buildInstanceView(`db-${ordinal}`, pod(ordinal, { role: 'standby', following }), undefined);
}

test("a replica cluster's lag is that of its slowest instance", () => {
  expect(buildSourceFindings(plan, [0, 4096, 8].map(behindBy), undefined).status.standby?.lagBytes).toBe(4096);
});

test('with no instance running, the last LSN stays and the lag is unknown', () => {
  const before = { standby: { source: 'old:5432', position: '0/3000000', lagBytes: 0 } } as ClusterStatus;
  expect(buildSourceFindings(plan, [], before).status.standby).toEqual({ source: 'old:5432', position: '0/3000000' });
});
