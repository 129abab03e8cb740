import { describeFailure, loadSimulation } from './load';
import { MUTATION_CASES } from './mutations';

const MAX_SEEDS = 20_000;

test.each(MUTATION_CASES)(
  'without $name, the simulation finds $breaks broken',
  async ({ mutations, breaks, from }) => {
    const [mutated, intact] = await Promise.all([loadSimulation(mutations), loadSimulation()]);
    let seed = from;
    while (seed < from + MAX_SEEDS && mutated(seed, {})?.rule !== breaks) seed += 1;

    const failure = mutated(seed, {});
    expect(failure?.rule).toBe(breaks);
    expect(describeFailure(failure!)).toContain(`npm run simulate -- --seed ${seed} --trace`);
    expect(intact(seed, {})).toBeNull();
  },
  600_000,
);
