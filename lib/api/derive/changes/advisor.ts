import type { ResolvedClusterSpec as Spec } from '../../v1/cluster/kind';
import { listPreloadedExtensions } from '../parameters';
import { AT_ONCE, type ChangeRules, noEffect, reload, rollingRestart } from './effects';

/** The libraries that the index advisor has PostgreSQL preload. */
export function listAdvisorLibraries({ indexAdvisor }: Spec): string[] {
  return indexAdvisor.mode === 'Disabled' ? [] : ['pg_stat_statements'];
}

export const advisorChangeRules: ChangeRules = {
  'spec.indexAdvisor': (_, to) =>
    to.indexAdvisor.mode === 'Disabled' ? noEffect('The index advisor is off.') : reload(AT_ONCE),
  'spec.indexAdvisor.mode': (from, to) => {
    const does = {
      Disabled: 'The index advisor stops. The indexes that it has built stay.',
      Recommend: 'Indexes are recommended, and none is built or dropped.',
      Apply: 'Recommended indexes are built in the maintenance window.',
    }[to.indexAdvisor.mode];
    const loads = ({ indexAdvisor, databases }: Spec): boolean =>
      indexAdvisor.mode !== 'Disabled' || listPreloadedExtensions(databases).includes('pg_stat_statements');
    if (loads(from) === loads(to)) return reload(does);
    return rollingRestart(`${does} PostgreSQL loads or unloads pg_stat_statements only at its start.`, to);
  },
};
