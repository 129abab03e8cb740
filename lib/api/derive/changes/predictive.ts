import { type ChangeRules, noEffect, reload } from './effects';

export const predictiveChangeRules: ChangeRules = {
  'spec.maintenance.predictive': (_, to) =>
    to.maintenance.predictive
      ? reload('Pages are scrubbed. A suspect primary hands over, and a damaged standby is rebuilt.')
      : noEffect('Suspect instances are still marked, and left alone.'),
  'spec.maintenance.scrubSchedule': () => noEffect('It says when pages are checked.'),
};
