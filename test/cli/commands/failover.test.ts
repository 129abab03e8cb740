import { planForcedFailover } from '../../../cli/commands/failover/plan';
import { record } from '../../controller/cluster/fixtures';
import { survey } from '../fixtures';

const at = (timeline: number, position?: number) => ({ ready: false, term: 3, timeline, position });
const electing = record({ term: 3, position: 5000 });
type Answers = Parameters<typeof survey>[0];

test.each<[string, Answers, string]>([
  ['the highest LSN', [null, at(2, 10), at(2, 20)], 'db-2'],
  ['a later timeline over a longer one', [at(1, 900), at(2, 10), null], 'db-1'],
  ['an instance with data over an instance that is copying', [null, at(3), at(2, 1)], 'db-2'],
])('a forced failover picks %s', (_, answers, target) => {
  expect(planForcedFailover(survey(answers, electing), undefined).target).toBe(target);
});

test('the warnings of a forced failover list all that may be lost', () => {
  expect(planForcedFailover(survey([null, at(2, 904), at(2, 4096)], electing), '1').warnings).toEqual([
    'db-1 (timeline 2, position 0/388) will become the primary. Every commit that it lacks is lost.',
    'The last primary, db-0, was at least 4 KiB of WAL further.',
    'db-2 is further (timeline 2, position 0/1000), and will be rewound.',
    'Could not be asked, or gave no position, and may hold later commits: db-0.',
    'Until they return, the cluster may run with fewer synchronous standbys, or with none.',
  ]);
});

test.each<[string, Answers, string | undefined, RegExp]>([
  ['the primary serves', [{}, {}, {}], undefined, /db-0 is serving.*switchover/],
  ['nobody answers', [null, null, null], undefined, /No instance answers/],
  ['the chosen instance does not answer', [null, at(2, 1), null], 'db-2', /db-2 does not answer/],
  ['the chosen instance does not exist', [null, at(2, 1)], 'db-9', /Choose one of db-0, db-1/],
])('a forced failover is refused when %s', (_, answers, to, message) => {
  expect(() => planForcedFailover(survey(answers), to)).toThrow(message);
});

test('with rival primaries the user must choose the target, and is warned that the other instances are wiped', () => {
  const rivals = survey([at(4, 10), at(3, 900), null].map((each) => each && { ...each, state: 'RivalPrimaries' }));
  expect(() => planForcedFailover(rivals, undefined)).toThrow(/Choose with --to.\n.*db-0: timeline 4/);
  expect(planForcedFailover(rivals, 'db-1').warnings).toContain('Every other instance drops its data, and copies it.');
});
