import { decideScaling, type ScalingState } from '../../../../../controller/cluster/features/autoscaling/decide';
import type { Pressure } from '../../../../../controller/cluster/features/autoscaling/pressure';
import { extendTrend } from '../../../../../controller/cluster/features/autoscaling/trend';
import type { Member } from '../../../../../controller/cluster/model/members';
import { buildTrend, HIGH, LOW, policy, STEADY, times } from './fixtures';

const BUSY = times(7, HIGH);
const IDLE = times(61, LOW);
const MISSING: Pressure = { kind: 'missing', who: 'db-3' };
const DOWN = { ready: false };
const NEVER_STARTED = { ready: false, unstarted: true, givenUp: true };

interface Changes extends Partial<ScalingState> {
  readonly count?: number;
  readonly but?: Record<number, Partial<Member>>;
}

/** Decides for a cluster that by default has four instances, of which autoscaling has added db-3. */
function decide(pressures: Pressure[], { count = 4, but = {}, ...changes }: Changes = {}): string {
  const members = Array.from({ length: count }, (_, ordinal) => ({
    ...{ name: `db-${ordinal}`, primary: ordinal === 0, ready: true, message: '', unstarted: false, givenUp: false },
    ...but[ordinal],
  }));
  const trend = buildTrend(pressures);
  const decision = decideScaling({
    policy,
    members,
    leaving: [],
    untrusted: [],
    exceeded: [],
    trend,
    now: 0,
    ...changes,
  });
  return decision.kind === 'hold' ? decision.reason : decision.kind;
}

const onAdded = { 0: { primary: false }, 3: { primary: true } };

test.each<[string, Pressure[], Changes, string]>([
  ['no sample yet', [], {}, 'Measuring'],
  ['a load that suits', times(99, STEADY), {}, 'Steady'],
  ['high for the cool-down', BUSY, {}, 'add'],
  ['high for less than the cool-down', BUSY.slice(1), {}, 'CoolingDown'],
  ['a spike', [...times(20, STEADY), HIGH, HIGH], {}, 'CoolingDown'],
  ['a dip', [...BUSY, STEADY, HIGH], {}, 'add'],
  ['high no longer', [...BUSY, STEADY], {}, 'Steady'],
  ['at the maximum', BUSY, { count: 5 }, 'AtMaximum'],
  ['no room in the quota', BUSY, { exceeded: ['pods'] }, 'QuotaExceeded'],
  ['a quota that cannot be read', BUSY, { exceeded: undefined }, 'MetricsMissing'],
  ['the last replica is still coming', BUSY, { but: { 3: DOWN } }, 'AddingReplica'],
  ['the last replica never started', BUSY, { but: { 3: NEVER_STARTED } }, 'ReplicaNotReady'],
  ['a declared standby is down', BUSY, { but: { 1: DOWN } }, 'add'],
  [
    "a declared standby's pod still needs its quota",
    BUSY,
    { but: { 1: { ...DOWN, unstarted: true } } },
    'InstanceNotReady',
  ],
  ['low for the cool-down', IDLE, {}, 'remove'],
  ['low for less than the cool-down', IDLE.slice(1), {}, 'CoolingDown'],
  ['one busy sample starts the cool-down again', [...IDLE, STEADY, ...IDLE.slice(1)], {}, 'CoolingDown'],
  ['one missing sample starts the cool-down again', [...IDLE, MISSING, ...IDLE.slice(1)], {}, 'CoolingDown'],
  ['a silent replica', times(99, MISSING), { but: { 3: DOWN } }, 'MetricsMissing'],
  ['an old agent', times(99, { kind: 'outdated', who: 'db-0' }), {}, 'AgentOutdated'],
  ['lag', times(99, { kind: 'lagging', who: 'db-1' }), {}, 'ReplicaLagging'],
  ['a replica that never started is removed', IDLE, { but: { 3: NEVER_STARTED } }, 'remove'],
  ['no replica is removed while a declared standby is down', IDLE, { but: { 1: DOWN } }, 'InstanceNotReady'],
  ['no replica is removed while a declared standby is suspect', IDLE, { untrusted: ['db-1'] }, 'InstanceSuspect'],
  ['a suspect replica is removed', IDLE, { untrusted: ['db-3'] }, 'remove'],
  ['no replica is added while the primary is suspect', BUSY, { untrusted: ['db-0'] }, 'InstanceSuspect'],
  ['a suspect standby holds up no addition', BUSY, { untrusted: ['db-1'] }, 'add'],
  ['a closed window holds up no standby', IDLE, { windowWait: 'Closed.' }, 'remove'],
  ['a closed window holds up a switchover', IDLE, { but: onAdded, windowWait: 'Closed.' }, 'PrimaryOnAddedReplica'],
  ['an open window does not hold up a switchover', IDLE, { but: onAdded }, 'remove'],
  [
    'a replica that never started is removed during an upgrade',
    BUSY,
    { underWay: 'upgrade', but: { 3: NEVER_STARTED } },
    'remove',
  ],
])('the decision: %s', (_, pressures, changes, expected) => {
  expect(decide(pressures, changes)).toBe(expected);
});

test.each<[Changes, string]>([
  [{ suspended: 'Paused' }, 'Paused'],
  [{ suspended: 'Hibernated' }, 'Hibernated'],
  [{ suspended: 'StandbyCluster' }, 'StandbyCluster'],
  [{ underWay: 'rollout' }, 'RolloutUnderWay'],
  [{ underWay: 'upgrade' }, 'UpgradeUnderWay'],
  [{ leaving: ['db-4'] }, 'RemovingReplica'],
  [{ but: { 0: DOWN } }, 'InstanceNotReady'],
  [{ now: 31_000 }, 'MetricsMissing'],
])('%j stops scaling in both directions', (changes, reason) => {
  expect([decide(BUSY, changes), decide(IDLE, changes)]).toEqual([reason, reason]);
});

test('a gap between samples starts the cool-down again', () => {
  const after = (gap: number) => decide([], { trend: extendTrend(buildTrend(IDLE), LOW, gap, policy), now: gap });
  expect([after(10_000), after(31_000)]).toEqual(['remove', 'CoolingDown']);
});
