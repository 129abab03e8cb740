import { clusterKind } from '../../../../../lib/api/v1/cluster/kind';
import { parseTargetTime } from '../../../../../lib/api/v1/cluster/sources';

const server = { host: 'old.example.com', credentialsSecret: 'login' };
const destination = 's3://bucket/path';
const listErrors = (more: object): string[] =>
  clusterKind
    .validate({ metadata: { name: 'a' }, spec: { instances: 1, version: '16', storage: { size: '1Gi' }, ...more } })
    .map(({ field }) => field);

test.each<[object, string[]]>([
  [{ bootstrap: { restore: { cluster: 'b', targetTime: '2024-02-29T23:59:59.5-03:30' } } }, []],
  [{ bootstrap: { restore: { destination, keySecret: 'key' } } }, []],
  [{ bootstrap: { import: server } }, []],
  [{ standby: server }, []],
  [{ standby: { destination } }, []],
  [{ bootstrap: {} }, ['spec.bootstrap']],
  [{ bootstrap: { restore: { cluster: 'b' }, import: server } }, ['spec.bootstrap']],
  [{ bootstrap: { restore: { cluster: 'b', destination } } }, ['spec.bootstrap.restore']],
  [{ bootstrap: { restore: { cluster: 'b', keySecret: 'key' } } }, ['spec.bootstrap.restore.keySecret']],
  [
    { bootstrap: { restore: { cluster: 'b', targetTime: '2026-03-01T14:30:00' } } },
    ['spec.bootstrap.restore.targetTime'],
  ],
  [
    { bootstrap: { restore: { cluster: 'b', targetTime: '2026-04-31T14:30:00Z' } } },
    ['spec.bootstrap.restore.targetTime'],
  ],
  [{ bootstrap: { import: { ...server, host: '/var/run' } } }, ['spec.bootstrap.import.host']],
  [{ standby: {} }, ['spec.standby']],
  [{ standby: { host: 'old' } }, ['spec.standby.credentialsSecret']],
  [{ standby: { destination, port: 5432 } }, ['spec.standby.port']],
  [{ standby: server, bootstrap: { import: server } }, ['spec.bootstrap']],
])('%j has errors in %j', (spec, fields) => {
  expect(listErrors(spec)).toEqual(fields);
});

test.each(['2026-03-01T14:30:00Z', '2026-03-01T15:30:00+01:00', '2026-03-01 11:30:00.000-03'])(
  'the target time %s is parsed as the same moment',
  (time) => {
    expect(parseTargetTime(time)).toBe(Date.UTC(2026, 2, 1, 14, 30));
  },
);
