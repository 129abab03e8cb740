import { chooseIndexes } from '../../../../agent/features/advisor/choose';

/**
 * A statement's cost for each set of indexes that it can use together, such as `a+b`. With no index, the cost is
 * 10,000.
 */
type Costs = Record<string, number>;
type Indexes = Record<string, { bytes?: number; writeCostMs?: number; safe?: boolean }>;

async function choices(workload: [timeMs: number, Costs][], indexes: Indexes, maxIndexes = 20) {
  const statements = workload.map(([timeMs, costs]) => ({ timeMs, cost: 10_000, costs }));
  const options = Object.entries(indexes).map(([name, more]) => ({
    name,
    bytes: 1,
    writeCostMs: 0,
    safe: true,
    statements,
    ...more,
  }));
  return chooseIndexes({
    ...{ statements, options, maxIndexes, isOutOfTime: () => false },
    isPrefix: (a: (typeof options)[number], b: (typeof options)[number]) => b.name.startsWith(a.name),
    cost: async ({ costs }: (typeof statements)[number], given: readonly (typeof options)[number][]) => {
      const has = (name: string) => given.some((option) => option.name === name);
      return Math.min(...Object.entries(costs).map(([needs, cost]) => (needs.split('+').every(has) ? cost : Infinity)));
    },
  });
}

test.each<[string, Parameters<typeof choices>, string[]]>([
  [
    'the best index first',
    [
      [
        [1, { a: 10 }],
        [9, { b: 10 }],
      ],
      { a: {}, b: {} },
    ],
    ['b', 'a'],
  ],
  [
    'no more indexes than were asked for',
    [
      [
        [1, { a: 10 }],
        [9, { b: 10 }],
      ],
      { a: {}, b: {} },
      1,
    ],
    ['b'],
  ],
  ['the smaller of two indexes that do the same', [[[1, { a: 10, b: 12 }]], { a: { bytes: 2 }, b: {} }], ['b']],
  ['an index that helps only together with another', [[[1, { a: 5000, 'a+b': 10 }]], { b: {}, a: {} }], ['a', 'b']],
  ['no index that a later one replaces', [[[1, { a: 300, ab: 10 }]], { a: {}, ab: { bytes: 2 } }], ['ab']],
  [
    'an index that a far costlier statement would hide',
    [
      [
        [1000, { a: 10 }],
        [1, { b: 10 }],
      ],
      { a: {}, b: {} },
    ],
    ['a', 'b'],
  ],
  [
    'no index for a statement that hardly runs',
    [
      [
        [1000, {}],
        [1, { b: 10 }],
      ],
      { b: {} },
    ],
    [],
  ],
  [
    'the narrower index, once the last column of a wider one is useless',
    [
      [
        [1, { a: 10, ab: 10 }],
        [1, { ab: 5000, b: 10 }],
      ],
      { ab: { bytes: 2 }, a: {}, b: {} },
    ],
    ['a', 'b'],
  ],
  ['no index for a slight drop in cost', [[[1, { a: 9100 }]], { a: {} }], []],
  ['no index where writes would lose more than reads gain', [[[100, { a: 10 }]], { a: { writeCostMs: 100 } }], []],
])('chooses %s', async (_, problem, expected) => {
  expect((await choices(...problem)).map(({ option }) => option.name)).toEqual(expected);
});

test('notices that an index helps only together with another index that is not safe', async () => {
  expect(await choices([[1, { a: 5000, 'a+b': 10 }]], { a: { safe: false }, b: {} })).toMatchObject([
    { option: { name: 'a' } },
    { option: { name: 'b' }, helps: [{}], helpsAmongSafe: [] },
  ]);
});
