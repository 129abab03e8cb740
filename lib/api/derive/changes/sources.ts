import { AT_ONCE, type ChangeRules, noEffect, reload } from './effects';

export const sourceChangeRules: ChangeRules = {
  'spec.bootstrap': () => noEffect('It is ignored once the cluster has data.'),
  'spec.standby': (from, to) => {
    if (!from.standby) return noEffect('It is ignored once the cluster has data.');
    return reload(to.standby ? AT_ONCE : 'The cluster is promoted, for good.');
  },
};
