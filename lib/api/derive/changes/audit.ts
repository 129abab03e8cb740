import { type ChangeRules, rollingRestart } from './effects';

export const auditChangeRules: ChangeRules = {
  'spec.security.audit.enabled': (_, to) =>
    rollingRestart("If the image has pgaudit, that is loaded or unloaded only at PostgreSQL's start.", to),
};
