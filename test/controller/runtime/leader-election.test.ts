import { nextLeaseSpec } from '../../../controller/runtime/leader-election';

const NOW = '2026-01-01T00:00:00.000000Z';
const THEN = '1999-01-01T00:00:00.000000Z';
const held = (holderIdentity?: string) => ({
  holderIdentity,
  leaseDurationSeconds: 30,
  acquireTime: THEN,
  renewTime: THEN,
  leaseTransitions: 4,
});
const ours = (acquireTime: string, leaseTransitions: number) => ({
  holderIdentity: 'us',
  leaseDurationSeconds: 15,
  renewTime: NOW,
  acquireTime,
  leaseTransitions,
});

test.each([
  ['no Lease', undefined, 0, ours(NOW, 0)],
  ['our own Lease', held('us'), 0, ours(THEN, 4)],
  ['a released Lease', held(), 0, ours(NOW, 5)],
  ["another's Lease, whatever its clock said and however short our own duration", held('them'), 29_999, undefined],
  ["another's Lease that has not changed for its full duration", held('them'), 30_000, ours(NOW, 5)],
])('the next spec of the Lease, given %s', (_name, spec, unchangedForMs, expected) => {
  expect(nextLeaseSpec(spec, unchangedForMs, { identity: 'us', leaseSeconds: 15 }, new Date(NOW))).toEqual(expected);
});
