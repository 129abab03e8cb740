import { assess, predictiveConfigOf } from '../../../../../controller/cluster/features/predictive/config';
import { predictiveTransitions } from '../../../../../controller/cluster/features/predictive/status';
import type { InstanceReport } from '../../../../../lib/api/wire/instance-report';
import type { PredictiveReport } from '../../../../../lib/api/wire/predictive';
import { clusterStatus, planCluster } from '../../decisions';
import { type Changes, nodes, NOW, observed, pod, record, settings } from '../../fixtures';

const ago = (hours: number): string => new Date(NOW.getTime() - hours * 3600_000).toISOString();
const damage = { since: ago(1), message: 'Block 1 is damaged.' };

type Said = PredictiveReport & { report?: Partial<InstanceReport> };

const SOUND: Said = {};
const DAMAGED: Said = { damage };
const FAILING: Said = { ioErrors: { since: ago(1), message: 'Input/output error' } };
const SLOW: Said = { syncMs: 200 };
const CHECK_FAILED: Said = {
  report: { predictive: undefined, failedFeatures: [{ name: 'predictive', message: 'Broken.' }] },
};
const verifiedFor = (name: string): Said => ({ verified: `${name} ${damage.since}` });
const doing = (state: string, said: Said = {}): Said => ({ ...said, report: { state, ready: false } });

function cluster(instances: Said[], { spec, ...changes }: Changes = {}) {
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

test.each<[string, Said[], Changes, string[]]>([
  ['all are sound', [SOUND, SOUND, SOUND], {}, []],
  ['each kind', [DAMAGED, FAILING, SLOW], {}, ['db-0 DamagedPages', 'db-1 IoErrors', 'db-2 SlowDisk']],
  ['all are slow', [SLOW, SLOW, { syncMs: 500 }], {}, []],
  ['one is a little slower', [SOUND, { syncMs: 60 }, SOUND], {}, []],
  ['it was slow, and still is a little', [SOUND, { syncMs: 60 }, SOUND], wasSlow, ['db-1 SlowDisk']],
  ['it has recovered', [SOUND, SOUND, SOUND], wasSlow, []],
  ['it has no peer', [SLOW], {}, []],
  ['its peer has just started', [SLOW, { report: { startedAt: ago(0.01) } }], {}, []],
  ["its peer's agent times nothing", [SLOW, { report: { predictive: undefined } }], {}, []],
  [
    'its new pod has not looked yet',
    [SOUND, { report: { predictive: undefined, state: 'Starting' } }],
    wasSlow,
    ['db-1 SlowDisk'],
  ],
  ["its agent's check failed before it reported", [SOUND, CHECK_FAILED], wasSlow, ['db-1 SlowDisk']],
])('the suspects when %s', (_, instances, changes, expected) => {
  const { suspects } = assess(...cluster(instances, changes));
  expect(suspects.map(({ instance, reason }) => `${instance} ${reason}`)).toEqual(expected);
});

const moved = (hours: number, term = 1): Changes => ({ status: { lastMove: { from: 'db-1', term, at: ago(hours) } } });
const asynchronous = { record: record({ quorum: { k: 0, standbys: [] } }, [0, 1]) };
const READY = verifiedFor('db-1');

test.each<[string, Said[], Changes, string, string?]>([
  [
    'predictive is off',
    [DAMAGED, SOUND, SOUND],
    { spec: { maintenance: { scrubSchedule: '0 0 * * *' } } },
    'PredictiveOff',
  ],
  ['the spec is paused', [DAMAGED, SOUND, SOUND], { spec: { paused: true } }, 'Paused'],
  ['a command has paused it', [READY, DAMAGED, SOUND], { pausedByCommand: true }, 'Paused'],
  ['a rollout takes a step', [READY, DAMAGED, SOUND], { revision: 'two' }, 'Busy'],
  ['there is an election', [doing('Electing'), DAMAGED, SOUND], {}, 'NoPrimary'],

  ['the primary is damaged', [DAMAGED, SOUND, SOUND], {}, 'MovingPrimary', 'db-1'],
  ['so is a standby', [DAMAGED, DAMAGED, SOUND], {}, 'MovingPrimary', 'db-2'],
  ['a standby lags', [FAILING, { report: { lagBytes: 2 ** 30 } }, SOUND], {}, 'MovingPrimary', 'db-2'],
  [
    "a standby's node is cordoned",
    [SLOW, SOUND, SOUND],
    { nodes: nodes({ 'node-1': { draining: true } }) },
    'MovingPrimary',
    'db-2',
  ],
  ['every standby is suspect', [{ ...READY, damage }, DAMAGED, SLOW], {}, 'NoHealthyStandby'],
  ['the slowness has followed the role', [SLOW, SOUND, SOUND], moved(23), 'MovedRecently'],
  ['that was a day ago', [SLOW, SOUND, SOUND], moved(25), 'MovingPrimary', 'db-1'],
  ['that move is the one under way', [SLOW, SOUND, SOUND], moved(0, 2), 'MovingPrimary', 'db-1'],
  ['a damaged primary has got the role back', [DAMAGED, SOUND, SOUND], moved(0.1), 'MovedRecently'],
  ['the new primary is damaged', [DAMAGED, SOUND, SOUND], moved(1), 'MovingPrimary', 'db-1'],

  ['a standby is slow or fails', [SOUND, SLOW, FAILING], {}, 'Watching'],
  ['a standby is damaged', [SOUND, DAMAGED, SOUND], {}, 'VerifyingPrimary'],
  ['the primary was verified for other damage', [verifiedFor('db-2'), DAMAGED, SOUND], {}, 'VerifyingPrimary'],
  ['the primary is verified', [READY, DAMAGED, SOUND], {}, 'RebuildingStandby', 'db-1'],
  ['it is slow, and has to stay', [{ ...READY, ...SLOW }, DAMAGED, SOUND], moved(1), 'RebuildingStandby', 'db-1'],
  ['two are damaged', [READY, DAMAGED, DAMAGED], {}, 'RebuildingStandby', 'db-1'],
  ['one of them is down', [verifiedFor('db-2'), DAMAGED, doing('Failing', DAMAGED)], {}, 'RebuildingStandby', 'db-2'],
  ['another is copying', [READY, DAMAGED, doing('Copying')], {}, 'WaitingForInstances'],
  ['another is far behind', [READY, DAMAGED, { report: { lagBytes: 2 ** 30 } }], {}, 'WaitingForInstances'],
  ['that one is damaged too', [READY, DAMAGED, { damage, report: { lagBytes: 2 ** 30 } }], {}, 'VerifyingPrimary'],
  ['another is down', [READY, DAMAGED, doing('Failing')], {}, 'WaitingForInstances'],
  [
    'that is an added replica',
    [READY, DAMAGED, SOUND, doing('Failing')],
    { spec: { instances: 3, autoscaling: { maxInstances: 4 } } },
    'RebuildingStandby',
    'db-1',
  ],
  ['it alone confirms commits', [READY, DAMAGED], {}, 'WouldStallCommits'],
  ['and they stall already', [READY, doing('Failing', DAMAGED)], {}, 'RebuildingStandby', 'db-1'],
  ['no commit waits for it', [READY, DAMAGED], asynchronous, 'RebuildingStandby', 'db-1'],
  ['it was rebuilt today', [READY, { damage, rebuiltAt: ago(23) }, SOUND], {}, 'DamagedAgain'],
  ['it was rebuilt yesterday', [READY, { damage, rebuiltAt: ago(25) }, SOUND], {}, 'RebuildingStandby', 'db-1'],
  ['its rebuild was cut short', [READY, { damage, rebuiltAt: ago(0.5) }, SOUND], {}, 'RebuildingStandby', 'db-1'],
])('the remedy when %s', (_, instances, changes, reason, ...[target]) => {
  const situation = cluster(instances, changes);
  const { move, rebuild } = predictiveConfigOf(...situation).predictive ?? {};
  expect([assess(...situation).remedy?.reason, move?.to ?? rebuild?.pod]).toEqual([reason, target]);
});

test('elections avoid a suspect standby, only with predictive, and a cluster without it is told nothing new', () => {
  expect(predictiveConfigOf(...cluster([DAMAGED, SLOW, SOUND])).draining).toEqual(['db-1']);
  expect(predictiveConfigOf(...cluster([DAMAGED, SLOW, SOUND], { spec: { maintenance: {} } }))).toEqual({
    draining: [],
  });
});

function statusOf(instances: Said[], changes: Changes = {}) {
  const [seen, plan] = cluster(instances, changes);
  return clusterStatus(seen, plan, { failures: [] }, NOW);
}

test('each step is an event, once', () => {
  const course = [[SOUND], [DAMAGED], [DAMAGED], [SOUND]].map((first) => statusOf([...first, SOUND, SOUND]));
  const events = course
    .slice(1)
    .map((status, index) => predictiveTransitions(course[index], status).map(({ reason }) => reason));
  expect(events).toEqual([['InstanceSuspect', 'MovingPrimary'], [], ['SuspicionCleared']]);
  expect(course[1]?.lastMove).toMatchObject({ from: 'db-0', term: 2 });
});

test('a full volume counts as full until its agent has checked it again', () => {
  const status = statusOf([SOUND, { shortage: 'Full' }]);
  const isFull = (instances: Said[]) =>
    statusOf(instances, { status }).conditions!.some(({ type }) => type === 'VolumeFull');
  expect(isFull([SOUND, CHECK_FAILED])).toBe(true);
  expect(isFull([CHECK_FAILED, SOUND])).toBe(false);
});

const runsOut = (days: number, overdue: boolean): Said => ({
  wraparound: { counter: 'multixact', at: ago(-24 * days), overdue },
});

test.each<[string, Said, string[]]>([
  ['all is well', SOUND, []],
  ['a busy database is frozen in time', runsOut(1, false), []],
  ['freezing is late, with weeks to go', runsOut(20, true), []],
  ['freezing is late, with days to go', runsOut(6, true), ['WraparoundAhead']],
  ['pages have no checksums', { unchecked: { reason: 'ChecksumsOff', message: '' } }, ['PagesUnchecked']],
])('the conditions when %s', (_, said, types) => {
  const usual = statusOf([SOUND]).conditions!.map(({ type }) => type);
  const { conditions, forecast } = statusOf([said]);
  expect(conditions!.map(({ type }) => type).filter((type) => !usual.includes(type))).toEqual(types);
  expect(forecast?.wraparound).toEqual(said.wraparound);
});
