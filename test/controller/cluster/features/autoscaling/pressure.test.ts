import { computePressure } from '../../../../../controller/cluster/features/autoscaling/pressure';
import { buildSample, type Given, policy } from './fixtures';

const behind = (activeConnections: number): Given => ({ activeConnections, lagBytes: 101 });

test.each<[string, Given[], string]>([
  ['idle at the minimum', [0, 0, 0], 'steady'],
  ['at the target', [0, 4, 4], 'steady'],
  ['above the target', [0, 5, 4], 'high'],
  ['above the target in reads', [0, { readsPerSecond: 1500 }, { readsPerSecond: 600 }], 'high'],
  ['one standby has all the load', [0, 20, 1], 'uneven'],
  ['the new replica has no clients yet', [0, 9, 9, 0], 'uneven'],
  ['the new replica is still copying', [0, 9, 9, { ready: false }], 'steady'],
  ["the new replica's rate is not known yet", [0, 9, 9, { readsPerSecond: undefined }], 'measuring'],
  ['the new replica does not answer', [0, 9, 9, 'missing'], 'missing'],
  ['a standby that is down takes no share', [0, 5, { ready: false }], 'high'],
  ['reads on the primary', [9, 0, 0], 'primary'],
  ['reads on the primary keep no replica', [9, 0, 0, 0], 'low'],
  ['the rest would be below half', [0, 1, 1, 1], 'low'],
  ['the rest would be at half', [0, 2, 1, 1], 'steady'],
  ['the rest would be at half in reads', [0, 0, 0, { readsPerSecond: 1000 }], 'steady'],
  ['sessions on a replica that does not stream count', [0, 0, 0, { ready: false, activeConnections: 4 }], 'steady'],
  ['a silent standby is not taken for idle', [0, 0, 0, 'missing'], 'missing'],
  ['a silent primary is not taken for idle', ['missing', 0, 0, 0], 'missing'],
  ['a silent standby is not taken for busy', [0, 7, 'missing'], 'missing'],
  ['the load of the other standbys may be enough to tell', [0, 9, 'missing'], 'high'],
  ['an old agent stops scaling in both directions', ['outdated', 9, 9], 'outdated'],
  ['a rate that is not known yet', [0, 0, 0, { readsPerSecond: undefined }], 'measuring'],
  ['a lag that is not known', [0, 0, 0, { lagBytes: undefined }], 'measuring'],
  ['busy standbys that fall behind', [0, behind(3), 2], 'high'],
  ['idle standbys that writes leave behind', [0, behind(0), behind(0), 0], 'lagging'],
  ['an added replica that is behind itself', [0, 9, 9, behind(9)], 'lagging'],
])('the pressure: %s', (_, given, kind) => {
  expect(computePressure(buildSample(given), policy).kind).toBe(kind);
});

test.each<[string, Given[], string]>([
  ['its own reads count', [5], 'high'],
  ['the replica stays while the primary could not take its reads back', [1, 1], 'steady'],
  ['no second replica is added while the reads stay on the primary', [9, 0], 'primary'],
  ['a second replica is added when the first is busy', [0, 5], 'high'],
  ['the replica goes when both are idle', [1, 0], 'low'],
])('the pressure with one declared instance: %s', (_, given, kind) => {
  expect(computePressure(buildSample(given, 1), { ...policy, min: 1 }).kind).toBe(kind);
});

test('no steady load causes a replica to be added and then removed', () => {
  const spread = (total: number, standbys: number) =>
    computePressure(buildSample([0, ...Array<number>(standbys).fill(total / standbys)], 2), { ...policy, min: 2 }).kind;
  let additions = 0;
  for (let standbys = 1; standbys < 19; standbys++) {
    for (let total = 0; total < 100; total += 0.25) {
      if (spread(total, standbys) !== 'high') continue;
      additions += 1;
      // This must hold even if the new replica makes statements queue less, so that fewer are active.
      expect(spread(total * 0.51, standbys + 1)).not.toBe('low');
    }
  }
  expect(additions).toBeGreaterThan(1000);
});
