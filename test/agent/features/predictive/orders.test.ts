import { findOrderedCommand, type InstanceStatus } from '../../../../agent/features/predictive/orders';
import { type DiskError, parseDiskError } from '../../../../agent/features/predictive/signs';
import type { ServerRecord } from '../../../../agent/postgres/logs/record';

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
  ['its successor', move, { ...primary, term: 3 }, undefined],
  ['its standby', move, standby, undefined],
  ['a primary that is paused', move, { ...primary, paused: true }, undefined],
])('the command for %s', (_, orders, me, kind) =>
  expect(findOrderedCommand({ scrubSchedule: '', ...orders }, me)?.kind).toBe(kind),
);

const SYNC = 'could not fsync file "base/5/1": Input/output error';

test.each<[string, string, string, string | undefined, DiskError | undefined]>([
  ['58030', 'ProcessSyncRequests', SYNC, undefined, { kind: 'io', message: SYNC }],
  ['58030', 'pgfdw_report_error', SYNC, undefined, undefined],
  ['53100', 'mdextend', 'could not extend file "base/5/1": No space left on device', undefined, undefined],
  [
    'XX001',
    'buffer_readv_report',
    '2 invalid pages among blocks 16..31 of relation "base/5/16384"',
    'Block 20 held the first invalid page.',
    { kind: 'page', page: { file: 'base/5/16384', block: 20 } },
  ],
  ['XX001', 'ReadBuffer_common', 'invalid page in block 0 of relation base/5/t3_16384', undefined, undefined],
])('the disk error in %s from %s: %s', (state_code, func_name, message, detail, sign) => {
  const record: ServerRecord = { error_severity: 'ERROR', state_code, func_name, message, detail };
  expect(parseDiskError(record)).toEqual(sign);
});
