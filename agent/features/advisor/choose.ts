/** A statement, with the time that it has really taken and the planner's cost with the existing indexes. */
export interface CostedStatement {
  readonly timeMs: number;
  readonly cost: number;
}

export interface IndexOption<S extends CostedStatement> {
  readonly bytes: number;
  readonly writeCostMs: number;
  /** Whether the advisor may build the index without asking the user. */
  readonly safe: boolean;
  /** The statements whose plan the index could change. */
  readonly statements: readonly S[];
}

export interface Choice<S extends CostedStatement, O> {
  readonly option: O;
  /** The time that the index saves on top of the indexes chosen before it, less the time that it adds to writes. */
  readonly gainMs: number;
  /** The statements that the index speeds up when all other chosen indexes exist. The largest gain comes first. */
  readonly helps: readonly S[];
  /** Like `helps`, but when only the safe ones among the other chosen indexes exist. */
  readonly helpsAmongSafe: readonly S[];
}

type Benefit<S extends CostedStatement, O> = Omit<Choice<S, O>, 'helpsAmongSafe'>;

export interface SelectionInput<S extends CostedStatement, O extends IndexOption<S>> {
  readonly statements: readonly S[];
  readonly options: readonly O[];
  readonly maxIndexes: number;
  /** The planner's cost of a statement with these indexes. */
  cost(statement: S, options: readonly O[]): Promise<number>;
  /** Whether `a` is `b` without its last columns. */
  isPrefix(a: O, b: O): boolean;
  isOutOfTime(): boolean;
}

/** A smaller drop in a statement's cost is too little to notice. The ratio equals the gain that a trial requires. */
const MIN_COST_DROP = { ratio: 0.1, cost: 50 };
/**
 * An index must save this share of the time that the statements would still take. Measuring against the remaining time
 * means that one dominant statement hides the others only until it has its index.
 */
const MIN_GAIN_RATIO = 0.01;
/** Options that reach this share of the best gain count as equally good, and the smallest of them is chosen. */
const SIMILAR_GAIN_RATIO = 0.95;

/**
 * Chooses indexes greedily: adds the best index, given those already chosen, until no other is worth building. An index
 * that a later choice makes useless is removed again.
 */
export async function chooseIndexes<S extends CostedStatement, O extends IndexOption<S>>(
  input: SelectionInput<S, O>,
): Promise<Choice<S, O>[]> {
  const getCost = async (statement: S, options: readonly O[]): Promise<number> => {
    const relevant = options.filter((option) => option.statements.includes(statement));
    return relevant.length > 0 ? Math.min(statement.cost, await input.cost(statement, relevant)) : statement.cost;
  };
  const estimateBenefit = async (option: O, otherIndexes: readonly O[]): Promise<Benefit<S, O>> => {
    const savings: [S, number][] = [];
    for (const statement of option.statements) {
      const before = await getCost(statement, otherIndexes);
      if (before < MIN_COST_DROP.cost) continue;
      const costDrop = before - (await getCost(statement, [...otherIndexes, option]));
      if (costDrop < MIN_COST_DROP.cost || costDrop < before * MIN_COST_DROP.ratio) continue;
      savings.push([statement, (statement.timeMs * costDrop) / statement.cost]);
    }
    const helps = savings.sort(([, a], [, b]) => b - a).map(([statement]) => statement);
    return { option, helps, gainMs: savings.reduce((sum, [, saved]) => sum + saved, 0) - option.writeCostMs };
  };
  const getMinGainMs = async (options: readonly O[]): Promise<number> => {
    let remainingMs = 0;
    for (const statement of input.statements)
      remainingMs += (statement.timeMs * (await getCost(statement, options))) / statement.cost;
    return remainingMs * MIN_GAIN_RATIO;
  };

  let chosen: O[] = [];
  const listChosenExcept = (option: O): O[] => chosen.filter((other) => other !== option);
  const remaining = new Set(input.options);
  while (chosen.length < input.maxIndexes && !input.isOutOfTime()) {
    const minGainMs = await getMinGainMs(chosen);
    const worthwhile: Benefit<S, O>[] = [];
    for (const option of remaining) {
      if (input.isOutOfTime()) break;
      const choice = await estimateBenefit(option, chosen);
      if (choice.gainMs > minGainMs) worthwhile.push(choice);
    }
    const bestGainMs = Math.max(...worthwhile.map(({ gainMs }) => gainMs));
    const [best] = worthwhile
      .filter(({ gainMs }) => gainMs >= bestGainMs * SIMILAR_GAIN_RATIO)
      .sort((a, b) => a.option.bytes - b.option.bytes || b.gainMs - a.gainMs);
    if (!best) break;
    remaining.delete(best.option);
    chosen.push(best.option);
    for (const earlier of chosen.slice(0, -1)) {
      if ((await estimateBenefit(earlier, listChosenExcept(earlier))).gainMs <= (await getMinGainMs(chosen)))
        chosen = listChosenExcept(earlier);
    }
  }

  // An index may have been widened for a statement that has since got its own index. A prefix of it then suffices.
  for (const [position, wide] of [...chosen].entries()) {
    const otherIndexes = listChosenExcept(wide);
    const { gainMs, helps } = await estimateBenefit(wide, otherIndexes);
    for (const narrow of [...remaining]
      .filter((option) => input.isPrefix(option, wide))
      .sort((a, b) => b.bytes - a.bytes)) {
      const narrowBenefit = await estimateBenefit(narrow, otherIndexes);
      if (
        narrowBenefit.gainMs < gainMs * SIMILAR_GAIN_RATIO ||
        !helps.every((each) => narrowBenefit.helps.includes(each))
      )
        continue;
      chosen[position] = narrow;
    }
  }

  const choices: Choice<S, O>[] = [];
  for (const [position, option] of chosen.entries()) {
    const withEarlier = await estimateBenefit(option, chosen.slice(0, position));
    const withAllOthers = await estimateBenefit(option, listChosenExcept(option));
    const safeOthers = listChosenExcept(option).filter((other) => other.safe);
    choices.push({
      ...withAllOthers,
      helpsAmongSafe: (await estimateBenefit(option, safeOthers)).helps,
      gainMs: Math.max(withEarlier.gainMs, 0),
    });
  }
  return choices;
}
