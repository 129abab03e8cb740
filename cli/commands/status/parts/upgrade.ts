import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { StatusPart } from '../part';

/** The message of a blocked or failed upgrade is left out here, since the list of problems has it. */
function describeUpgrade({ from, to, stage, message }: NonNullable<ClusterStatus['upgrade']>): string {
  return `${from} to ${to}, ${stage}. ${stage === 'Blocked' || stage === 'Failed' ? 'See the problems above.' : message}`;
}

/** This shows the major upgrade that is under way, or else the last one that was completed. */
export const upgradePart: StatusPart<Pick<ClusterStatus, 'upgrade'>> = {
  buildFields: ({ cluster }) => ({ upgrade: cluster.status?.upgrade }),
  formatSummaryRows: ({ upgrade }) => (upgrade ? [['Upgrade:', describeUpgrade(upgrade)]] : []),
};
