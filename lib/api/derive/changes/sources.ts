import { AT_ONCE, type ChangeRules, nothing, reload } from './effects';

export const sourceChangeRules: ChangeRules = {
  'spec.bootstrap': () => nothing('It is ignored once the cluster has data.'),
  'spec.standby': (from, to) => {
    if (!from.standby) return nothing('It is ignored once the cluster has data.');
    return reload(to.standby ? AT_ONCE : 'The cluster is promoted, for good.');
  },
};
