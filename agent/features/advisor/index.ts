import { Advisor } from './advisor';
import type { AgentFeature } from '../../supervisor/feature';
import { overridesFor } from '../../../lib/api/derive/parameters';

/** Recommends indexes, and builds them if the spec allows. */
export const advisorFeature: AgentFeature = {
  name: 'advisor',
  phase: 'member',
  create: (context) => new Advisor(context),
  parameters({ config, parameters }) {
    if (!config.advisor) return {};
    const general = overridesFor(parameters, false);
    const own = Object.entries(overridesFor(parameters, true)).filter(([name]) => !(name in general));
    return { overrides: Object.fromEntries(own), libraries: ['pg_stat_statements'] };
  },
  bundle: {
    programs: { analyst: 'agent/features/advisor/analyst.ts' },
    assets: ['node_modules/libpg-query/wasm/libpg-query.wasm'],
  },
};
