import { findOrderedCommand, type InstanceStatus } from '../../../../agent/features/predictive/orders';

const standby: InstanceStatus = { pod: 'db-1', role: 'standby', state: 'Streaming', term: 2, paused: false };
const damaged = { ...standby, damage: { since: 'noon', message: '' } };
const primary: InstanceStatus = { ...standby, pod: 'db-0', role: 'primary', state: 'Serving' };
const rebuild = { rebuild: { pod: 'db-1', term: 2, since: 'noon' } };
const move = { move: { term: 2, to: 'db-2' } };

test.each<[string, object, InstanceStatus, string | undefined]>([
  ['a damaged standby', rebuild, damaged, 'rebuild'],
  ['another standby', rebuild, { ...damaged, pod: 'db-2' }, undefined],
  ['a standby whose damage is gone', rebuild, standby, undefined],
  ['a standby with newer damage', rebuild, { ...standby, damage: { since: 'night', message: '' } }, undefined],
  ['a standby with another primary than was verified', rebuild, { ...damaged, term: 3 }, undefined],
  ['a standby that is copying', rebuild, { ...damaged, state: 'Copying' }, undefined],
  ['a standby that is paused', rebuild, { ...damaged, paused: true }, undefined],
  ['the primary', move, primary, 'switchover'],
  ['the primary of a later term', move, { ...primary, term: 3 }, undefined],
  ['a standby, when the primary is to move', move, standby, undefined],
  ['a primary that is paused', move, { ...primary, paused: true }, undefined],
])('the command for %s', (_, orders, me, kind) =>
  expect(findOrderedCommand({ scrubSchedule: '', ...orders }, me)?.kind).toBe(kind),
);
