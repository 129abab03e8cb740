import { assessSuspects, buildPredictiveConfig } from '../../../../../controller/cluster/features/predictive/config';
import { buildPredictiveEvents } from '../../../../../controller/cluster/features/predictive/status';
import type { InstanceReport } from '../../../../../lib/api/wire/instance-report';
import type { PredictiveReport } from '../../../../../lib/api/wire/predictive';
import { clusterStatus, planCluster } from '../../decisions';
import { type Changes, nodes, NOW, observed, pod, record, settings } from '../../fixtures';

const ago = (hours: number): string => new Date(NOW.getTime() - hours * 3600_000).toISOString();
const damage = { since: ago(1), message: 'Block 1 is damaged.' };

type Reported = PredictiveReport & { report?: Partial<InstanceReport> };

const HEALTHY: Reported = {};
const DAMAGED: Reported = { damage };
const FAILING: Reported = { ioErrors: { since: ago(1), message: 'Input/output error' } };
const SLOW: Reported = { syncMs: 200 };
const CHECK_FAILED: Reported = {
  report: { predictive: undefined, failedFeatures: [{ name: 'predictive', message: 'Broken.' }] },
};
const verifiedFor = (name: string): Reported => ({ verified: `${name} ${damage.since}` });
const doing = (state: string, reported: Reported = {}): Reported => ({ ...reported, report: { state, ready: false } });

function cluster(instances: Reported[], { spec, ...changes }: Changes = {}) {
  const pods = instances.map(({ report, ...predictive }, ordinal) =>
    pod(ordinal, { predictive, startedAt: ago(5), lagBytes: 0, ...report }),
  );
  const seen = observed({
    pods,
    record: record({}, [...instances.keys()]),
    replicas: pods.length,
    spec: { instances: pods.length, maintenance: { predictive: true }, ...spec },
    ...changes,
  });
  return [seen, planCluster(seen, settings), NOW] as const;
}

const wasSlow = { status: { suspects: [{ instance: 'db-1', reason: 'SlowDisk', message: '' }] } };

test.each<[string, Reported[], Changes, string[]]>([
  ['all are healthy', [HEALTHY, HEALTHY, HEALTHY], {}, []],
  [
    'each instance has another kind of problem',
    [DAMAGED, FAILING, SLOW],
    {},
    ['db-0 DamagedPages', 'db-1 IoErrors', 'db-2 SlowDisk'],
  ],
  ['all are slow', [SLOW, SLOW, { syncMs: 500 }], {}, []],
  ['one is a little slower', [HEALTHY, { syncMs: 60 }, HEALTHY], {}, []],
  ['one was slow, and still is a little', [HEALTHY, { syncMs: 60 }, HEALTHY], wasSlow, ['db-1 SlowDisk']],
  ['a slow instance has recovered', [HEALTHY, HEALTHY, HEALTHY], wasSlow, []],
  ['a slow instance has no peer', [SLOW], {}, []],
  ["a slow instance's peer has just started", [SLOW, { report: { startedAt: ago(0.01) } }], {}, []],
  ["the agent of a slow instance's peer measures nothing", [SLOW, { report: { predictive: undefined } }], {}, []],
  [
    "a slow instance's new pod has not measured yet",
    [HEALTHY, { report: { predictive: undefined, state: 'Starting' } }],
    wasSlow,
    ['db-1 SlowDisk'],
  ],
  ["a slow instance's check failed before it reported", [HEALTHY, CHECK_FAILED], wasSlow, ['db-1 SlowDisk']],
])('the suspects when %s', (_, instances, changes, expected) => {
  const { suspects } = assessSuspects(...cluster(instances, changes));
  expect(suspects.map(({ instance, reason }) => `${instance} ${reason}`)).toEqual(expected);
});

const moved = (hours: number, term = 1): Changes => ({ status: { lastMove: { from: 'db-1', term, at: ago(hours) } } });
const asynchronous = { record: record({ quorum: { k: 0, standbys: [] } }, [0, 1]) };
const READY = verifiedFor('db-1');

test.each<[string, Reported[], Changes, string, string?]>([
  [
    'predictive is off',
    [DAMAGED, HEALTHY, HEALTHY],
    { spec: { maintenance: { scrubSchedule: '0 0 * * *' } } },
    'PredictiveOff',
  ],
  ['the spec is paused', [DAMAGED, HEALTHY, HEALTHY], { spec: { paused: true } }, 'Paused'],
  ['a command has paused the cluster', [READY, DAMAGED, HEALTHY], { pausedByCommand: true }, 'Paused'],
  ['a rollout takes a step', [READY, DAMAGED, HEALTHY], { revision: 'two' }, 'Busy'],
  ['there is an election', [doing('Electing'), DAMAGED, HEALTHY], {}, 'NoPrimary'],

  ['the primary is damaged', [DAMAGED, HEALTHY, HEALTHY], {}, 'MovingPrimary', 'db-1'],
  ['the primary and a standby are damaged', [DAMAGED, DAMAGED, HEALTHY], {}, 'MovingPrimary', 'db-2'],
  ['a standby lags', [FAILING, { report: { lagBytes: 2 ** 30 } }, HEALTHY], {}, 'MovingPrimary', 'db-2'],
  [
    "a standby's node is cordoned",
    [SLOW, HEALTHY, HEALTHY],
    { nodes: nodes({ 'node-1': { draining: true } }) },
    'MovingPrimary',
    'db-2',
  ],
  ['every standby is suspect', [{ ...READY, damage }, DAMAGED, SLOW], {}, 'NoHealthyStandby'],
  ['the slowness has followed the role', [SLOW, HEALTHY, HEALTHY], moved(23), 'MovedRecently'],
  ['the primary is slow, and was last moved a day ago', [SLOW, HEALTHY, HEALTHY], moved(25), 'MovingPrimary', 'db-1'],
  ['the last move is the one under way', [SLOW, HEALTHY, HEALTHY], moved(0, 2), 'MovingPrimary', 'db-1'],
  ['a damaged primary has got the role back', [DAMAGED, HEALTHY, HEALTHY], moved(0.1), 'MovedRecently'],
  ['the new primary is damaged', [DAMAGED, HEALTHY, HEALTHY], moved(1), 'MovingPrimary', 'db-1'],

  ['a standby is slow or fails', [HEALTHY, SLOW, FAILING], {}, 'Watching'],
  ['a standby is damaged', [HEALTHY, DAMAGED, HEALTHY], {}, 'VerifyingPrimary'],
  ['the primary was verified for other damage', [verifiedFor('db-2'), DAMAGED, HEALTHY], {}, 'VerifyingPrimary'],
  ['the primary is verified', [READY, DAMAGED, HEALTHY], {}, 'RebuildingStandby', 'db-1'],
  [
    'the verified primary is slow, and was moved recently',
    [{ ...READY, ...SLOW }, DAMAGED, HEALTHY],
    moved(1),
    'RebuildingStandby',
    'db-1',
  ],
  ['two standbys are damaged', [READY, DAMAGED, DAMAGED], {}, 'RebuildingStandby', 'db-1'],
  [
    'one of two damaged standbys is down',
    [verifiedFor('db-2'), DAMAGED, doing('Failing', DAMAGED)],
    {},
    'RebuildingStandby',
    'db-2',
  ],
  ['another standby is copying', [READY, DAMAGED, doing('Copying')], {}, 'WaitingForInstances'],
  ['another standby is far behind', [READY, DAMAGED, { report: { lagBytes: 2 ** 30 } }], {}, 'WaitingForInstances'],
  [
    'the standby that is far behind is damaged too',
    [READY, DAMAGED, { damage, report: { lagBytes: 2 ** 30 } }],
    {},
    'VerifyingPrimary',
  ],
  ['another standby is down', [READY, DAMAGED, doing('Failing')], {}, 'WaitingForInstances'],
  [
    'the standby that is down is an added replica',
    [READY, DAMAGED, HEALTHY, doing('Failing')],
    { spec: { instances: 3, autoscaling: { maxInstances: 4 } } },
    'RebuildingStandby',
    'db-1',
  ],
  ['only the damaged standby confirms commits', [READY, DAMAGED], {}, 'WouldStallCommits'],
  ['commits already stall on the damaged standby', [READY, doing('Failing', DAMAGED)], {}, 'RebuildingStandby', 'db-1'],
  ['no commit waits for the damaged standby', [READY, DAMAGED], asynchronous, 'RebuildingStandby', 'db-1'],
  ['the damaged standby was rebuilt today', [READY, { damage, rebuiltAt: ago(23) }, HEALTHY], {}, 'DamagedAgain'],
  [
    'the damaged standby was rebuilt yesterday',
    [READY, { damage, rebuiltAt: ago(25) }, HEALTHY],
    {},
    'RebuildingStandby',
    'db-1',
  ],
  [
    "the damaged standby's rebuild was cut short",
    [READY, { damage, rebuiltAt: ago(0.5) }, HEALTHY],
    {},
    'RebuildingStandby',
    'db-1',
  ],
])('the remedy when %s', (_, instances, changes, reason, ...[target]) => {
  const situation = cluster(instances, changes);
  const { move, rebuild } = buildPredictiveConfig(...situation).predictive ?? {};
  expect([assessSuspects(...situation).remedy?.reason, move?.to ?? rebuild?.pod]).toEqual([reason, target]);
});

test('elections avoid a suspect standby only with predictive maintenance, without which the configuration has no such part', () => {
  expect(buildPredictiveConfig(...cluster([DAMAGED, SLOW, HEALTHY])).draining).toEqual(['db-1']);
  expect(buildPredictiveConfig(...cluster([DAMAGED, SLOW, HEALTHY], { spec: { maintenance: {} } }))).toEqual({
    draining: [],
  });
});

function computeStatus(instances: Reported[], changes: Changes = {}) {
  const [seen, plan] = cluster(instances, changes);
  return clusterStatus(seen, plan, { failures: [] }, NOW);
}

test('each step of a remedy is reported in exactly one event', () => {
  const course = [[HEALTHY], [DAMAGED], [DAMAGED], [HEALTHY]].map((first) =>
    computeStatus([...first, HEALTHY, HEALTHY]),
  );
  const events = course
    .slice(1)
    .map((status, index) => buildPredictiveEvents(course[index], status).map(({ reason }) => reason));
  expect(events).toEqual([['InstanceSuspect', 'MovingPrimary'], [], ['SuspicionCleared']]);
  expect(course[1]?.lastMove).toMatchObject({ from: 'db-0', term: 2 });
});

test('a full volume counts as full until its agent has checked it again', () => {
  const status = computeStatus([HEALTHY, { shortage: 'Full' }]);
  const isFull = (instances: Reported[]) =>
    computeStatus(instances, { status }).conditions!.some(({ type }) => type === 'VolumeFull');
  expect(isFull([HEALTHY, CHECK_FAILED])).toBe(true);
  expect(isFull([CHECK_FAILED, HEALTHY])).toBe(false);
});

const runsOut = (days: number, overdue: boolean): Reported => ({
  wraparound: { counter: 'multixact', at: ago(-24 * days), overdue },
});

test.each<[string, Reported, string[]]>([
  ['all is well', HEALTHY, []],
  ['a busy database is frozen in time', runsOut(1, false), []],
  ['freezing is late, with weeks to go', runsOut(20, true), []],
  ['freezing is late, with days to go', runsOut(6, true), ['WraparoundAhead']],
  ['pages have no checksums', { unchecked: { reason: 'ChecksumsOff', message: '' } }, ['PagesUnchecked']],
])('the conditions when %s', (_, reported, types) => {
  const usual = computeStatus([HEALTHY]).conditions!.map(({ type }) => type);
  const { conditions, forecast } = computeStatus([reported]);
  expect(conditions!.map(({ type }) => type).filter((type) => !usual.includes(type))).toEqual(types);
  expect(forecast?.wraparound).toEqual(reported.wraparound);
});
