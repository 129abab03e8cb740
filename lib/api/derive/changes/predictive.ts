import { type ChangeRules, nothing, reload } from './effects';

export const predictiveChangeRules: ChangeRules = {
  'spec.maintenance.predictive': (_, to) =>
    to.maintenance.predictive
      ? reload('Pages are scrubbed. A suspect primary hands over, and a damaged standby is rebuilt.')
      : nothing('Suspect instances are still marked, and left alone.'),
  'spec.maintenance.scrubSchedule': () => nothing('It says when pages are checked.'),
};
