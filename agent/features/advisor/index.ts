import { getParameterOverrides } from '../../../lib/api/derive/parameters';
import type { AgentFeature } from '../../supervisor/feature';
import { Advisor } from './advisor';

/** Recommends indexes, and builds them if the spec allows. */
export const advisorFeature: AgentFeature = {
  name: 'advisor',
  phase: 'member',
  create: (context) => new Advisor(context),
  parameters({ config, parameters }) {
    if (!config.advisor) return {};
    const withoutAdvisor = getParameterOverrides(parameters, false);
    const advisorOnly = Object.entries(getParameterOverrides(parameters, true)).filter(
      ([name]) => !(name in withoutAdvisor),
    );
    return { overrides: Object.fromEntries(advisorOnly), libraries: ['pg_stat_statements'] };
  },
  bundle: {
    programs: { analyst: 'agent/features/advisor/analyst.ts' },
    assets: ['node_modules/libpg-query/wasm/libpg-query.wasm'],
  },
};
