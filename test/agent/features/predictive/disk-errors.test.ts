import { type DiskError, parseDiskError } from '../../../../agent/features/predictive/disk-errors';
import type { ServerRecord } from '../../../../agent/postgres/logs/record';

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
])('parses the disk error, if any, in SQLSTATE %s from %s: %s', (state_code, func_name, message, detail, sign) => {
  const record: ServerRecord = { error_severity: 'ERROR', state_code, func_name, message, detail };
  expect(parseDiskError(record)).toEqual(sign);
});
