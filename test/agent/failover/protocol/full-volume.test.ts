import type { Input, Settings, VolumeData } from '../../../../agent/failover/protocol/io';
import { buildInitialState } from '../../../../agent/failover/protocol/state';
import { type Step, step } from '../../../../agent/failover/protocol/step';
import { buildInitialRecord, type ClusterRecord } from '../../../../lib/api/wire/record';

const settingsWithSpace: Settings = {
  instances: 1,
  pods: 1,
  draining: [],
  synchronous: false,
  autoFailover: true,
  paused: false,
  maxLagBytes: 100,
  failoverTimeoutMs: 4000,
};
const me = { id: 'db-0/a', address: '10.0.0.1', boot: 'first' };
const data: VolumeData = { kind: 'present', systemId: 'ours', position: { timeline: 1, lsn: 500 }, warm: false };
const record: ClusterRecord = {
  ...buildInitialRecord(),
  term: 2,
  members: [{ ...me, admitted: true }],
  primary: me.id,
  primaryTerm: 1,
  systemId: 'ours',
  history: [{ timeline: 1, fork: 0 }],
};

/** Returns the cluster's only instance, with its server halted, in a term that has no candidate yet. */
function startElection(settings: Settings): Step {
  const inputs: Input[] = [
    { kind: 'outcome', id: 1, outcome: { kind: 'halted', data } },
    { kind: 'stored', stored: { uid: 'lease', version: '2', content: record } },
    { kind: 'saved', record },
  ];
  const first = step(buildInitialState(me, settings, null, 0), { kind: 'tick' }, 0);
  return inputs.reduce(({ state }, input) => step(state, input, 0), first);
}

const writes = ({ effects }: Step) => effects.filter(({ kind }) => kind === 'write');
const CANDIDACY = [{ content: { term: 2, candidate: me.id } }];

test('an instance whose volume is full uses up no term, says why, and becomes the candidate as soon as there is space', () => {
  let last = startElection({ ...settingsWithSpace, shortage: 'Full' });
  for (let now = 1000; now <= 600_000; now += 1000) {
    expect(writes(last)).toEqual([]);
    last = step(last.state, { kind: 'tick' }, now);
  }
  expect(last.state.explanation).toMatchObject({ state: 'VolumeFull', stuck: true });
  expect(writes(step(last.state, { kind: 'settings', settings: settingsWithSpace }, 600_001))).toMatchObject(CANDIDACY);
});

test('an instance that only refuses writes becomes the candidate, so that reads come back', () => {
  expect(writes(startElection({ ...settingsWithSpace, shortage: 'WritesRefused' }))).toMatchObject(CANDIDACY);
});
