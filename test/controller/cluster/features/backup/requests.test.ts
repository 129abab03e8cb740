import { computeRequestProgress } from '../../../../../controller/cluster/features/backup/requests';
import { backupKind } from '../../../../../lib/api/v1/backup';
import { observed, settings } from '../../fixtures';
import { destination, summary, working } from './fixtures';

const { apiVersion, kind } = backupKind;
const request = { apiVersion, kind, metadata: { name: 'now', uid: 'u' }, spec: { cluster: 'db' } };
const { cluster } = observed({ spec: { backup: { destination } } });
const busy = { ...working, facts: { running: { type: 'Full', startedAt: summary.startedAt, percent: 40 } } } as const;

test.each([
  ['no such cluster', undefined, undefined, { phase: 'Pending', reason: 'ClusterMissing' }],
  ['no backups', observed().cluster, undefined, { phase: 'Failed', reason: 'NoBackup' }],
  ['no primary', cluster, undefined, { phase: 'Pending', reason: 'WaitingForPrimary' }],
  ['another backup', cluster, { ...busy, requests: [{ uid: 'x' }] }, { phase: 'Pending', reason: 'WaitingForBackup' }],
  ['its own backup', cluster, { ...busy, requests: [{ uid: 'u' }] }, { phase: 'Running', percent: 40 }],
  ['an error', cluster, { ...working, requests: [{ uid: 'u', error: 'No.' }] }, { phase: 'Failed', message: 'No.' }],
  ['a result', cluster, { ...working, requests: [{ uid: 'u', backup: summary }] }, { phase: 'Succeeded' }],
])('the progress of a request that meets %s', (_, found, report, expected) => {
  expect(computeRequestProgress(request, found, report, settings)).toMatchObject(expected);
});

test('a key rotation without encryption fails, and names the field', () => {
  const rotation = { ...request, spec: { cluster: 'db', rotateKey: true } };
  expect(computeRequestProgress(rotation, cluster, working, settings)).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('spec.security.encryption.enabled'),
  });
});
