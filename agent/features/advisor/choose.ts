/** A statement, with the time that it has really taken, and its cost as things are. */
export interface Demand {
  readonly timeMs: number;
  readonly cost: number;
}

export interface Option<D extends Demand> {
  readonly bytes: number;
  readonly upkeepMs: number;
  /** Whether it may be built with nobody asked. */
  readonly safe: boolean;
  /** The statements whose plan it could change. */
  readonly demands: readonly D[];
}

export interface Choice<D extends Demand, O> {
  readonly option: O;
  /** What it saves on top of those before it, less its upkeep. */
  readonly gainMs: number;
  /** The statements that it speeds up, beside all the others that were chosen. Those that gain the most come first. */
  readonly helps: readonly D[];
  /** The same, beside only those that are safe. */
  readonly helpsAmongSafe: readonly D[];
}

type Weight<D extends Demand, O> = Omit<Choice<D, O>, 'helpsAmongSafe'>;

export interface Problem<D extends Demand, O extends Option<D>> {
  readonly demands: readonly D[];
  readonly options: readonly O[];
  readonly most: number;
  /** The planner's cost of a statement with these indexes. */
  cost(demand: D, options: readonly O[]): Promise<number>;
  /** Whether `a` is `b` without its last columns. */
  narrows(a: O, b: O): boolean;
  outOfTime(): boolean;
}

/** A smaller fall of a statement's cost is too little to notice. The share is the one that a trial asks for. */
const LEAST_FALL = { share: 0.1, cost: 50 };
/** Of the time that the statements would still take. So one statement that dwarfs the rest hides no other for long. */
const LEAST_GAIN = 0.01;
/** Of options that gain about the same, the smallest is taken. */
const ABOUT_THE_SAME = 0.95;

/** Adds the best index, given those before it, until none is worth it. What later ones have made idle goes again. */
export async function choose<D extends Demand, O extends Option<D>>(problem: Problem<D, O>): Promise<Choice<D, O>[]> {
  const costOf = async (demand: D, options: readonly O[]): Promise<number> => {
    const relevant = options.filter(({ demands }) => demands.includes(demand));
    return relevant.length > 0 ? Math.min(demand.cost, await problem.cost(demand, relevant)) : demand.cost;
  };
  const weigh = async (option: O, beside: readonly O[]): Promise<Weight<D, O>> => {
    const savings: [D, number][] = [];
    for (const demand of option.demands) {
      const before = await costOf(demand, beside);
      if (before < LEAST_FALL.cost) continue;
      const fall = before - (await costOf(demand, [...beside, option]));
      if (fall < LEAST_FALL.cost || fall < before * LEAST_FALL.share) continue;
      savings.push([demand, (demand.timeMs * fall) / demand.cost]);
    }
    const helps = savings.sort(([, a], [, b]) => b - a).map(([demand]) => demand);
    return { option, helps, gainMs: savings.reduce((sum, [, saved]) => sum + saved, 0) - option.upkeepMs };
  };
  const threshold = async (options: readonly O[]): Promise<number> => {
    let remainingMs = 0;
    for (const demand of problem.demands)
      remainingMs += (demand.timeMs * (await costOf(demand, options))) / demand.cost;
    return remainingMs * LEAST_GAIN;
  };

  let chosen: O[] = [];
  const others = (option: O): O[] => chosen.filter((other) => other !== option);
  const left = new Set(problem.options);
  while (chosen.length < problem.most && !problem.outOfTime()) {
    const least = await threshold(chosen);
    const worthy: Weight<D, O>[] = [];
    for (const option of left) {
      if (problem.outOfTime()) break;
      const choice = await weigh(option, chosen);
      if (choice.gainMs > least) worthy.push(choice);
    }
    const top = Math.max(...worthy.map(({ gainMs }) => gainMs));
    const [best] = worthy
      .filter(({ gainMs }) => gainMs >= top * ABOUT_THE_SAME)
      .sort((a, b) => a.option.bytes - b.option.bytes || b.gainMs - a.gainMs);
    if (!best) break;
    left.delete(best.option);
    chosen.push(best.option);
    for (const earlier of chosen.slice(0, -1)) {
      if ((await weigh(earlier, others(earlier))).gainMs <= (await threshold(chosen))) chosen = others(earlier);
    }
  }

  // An index may have been widened for a statement that has since got one of its own.
  for (const [at, wide] of [...chosen].entries()) {
    const beside = others(wide);
    const { gainMs, helps } = await weigh(wide, beside);
    for (const narrow of [...left]
      .filter((option) => problem.narrows(option, wide))
      .sort((a, b) => b.bytes - a.bytes)) {
      const instead = await weigh(narrow, beside);
      if (instead.gainMs < gainMs * ABOUT_THE_SAME || !helps.every((each) => instead.helps.includes(each))) continue;
      chosen[at] = narrow;
    }
  }

  const choices: Choice<D, O>[] = [];
  for (const [at, option] of chosen.entries()) {
    const [inTurn, atLast] = [await weigh(option, chosen.slice(0, at)), await weigh(option, others(option))];
    const safe = others(option).filter((other) => other.safe);
    choices.push({ ...atLast, helpsAmongSafe: (await weigh(option, safe)).helps, gainMs: Math.max(inTurn.gainMs, 0) });
  }
  return choices;
}
