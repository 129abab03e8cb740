import { AT_ONCE, type ChangeRules, noEffect, reload } from './effects';

export const poolerChangeRules: ChangeRules = {
  'spec.pooler': (from, to, field) => {
    if (!from.pooler?.enabled) return to.pooler?.enabled ? reload('PgBouncer starts.') : noEffect('No pooler runs.');
    if (!to.pooler?.enabled)
      return { effect: 'Downtime', reason: "The pooler's Service goes, and its clients need another address." };
    if (field === 'spec.pooler.image')
      return { effect: 'RollingRestart', reason: "The pooler's pods are replaced, and their clients connect again." };
    return reload(AT_ONCE);
  },
};
