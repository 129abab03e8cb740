import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { describeBootstrap } from '../../../../lib/api/v1/cluster/sources';
import { formatSize } from '../../../terminal/format';
import type { StatusPart } from '../part';

/** For a replica cluster, this shows which server it follows and how far behind it is. */
export const replicaClusterPart: StatusPart<Pick<ClusterStatus, 'standby'>> = {
  buildFields: ({ cluster }) => ({ standby: cluster.status?.standby }),
  formatSummaryRows: ({ standby }) => [
    ...(standby
      ? [['Follows:', `${standby.source}, up to the commit of ${standby.lastCommitAt ?? '(none yet)'}`]]
      : []),
    ...(standby?.lagBytes === undefined ? [] : [['Behind:', `${formatSize(standby.lagBytes)} of WAL`]]),
  ],
  formatNotes: ({ standby }) => standby?.notes ?? [],
};

/** This shows the restore or the import that the cluster began with. */
export const bootstrapPart: StatusPart<Pick<ClusterStatus, 'bootstrap'>> = {
  buildFields: ({ cluster }) => ({ bootstrap: cluster.status?.bootstrap }),
  formatSummaryRows: ({ bootstrap }) => (bootstrap ? [['Origin:', describeBootstrap(bootstrap)]] : []),
};
