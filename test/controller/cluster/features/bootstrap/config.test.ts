import { buildInstanceConfigMap } from '../../../../../controller/cluster/core/instance-config';
import { listAgentSecrets } from '../../../../../controller/cluster/core/rbac';
import { buildInitialRecord } from '../../../../../lib/api/wire/record';
import { buildInstanceConfig, planCluster } from '../../decisions';
import { type Changes, observed, record, settings } from '../../fixtures';

const platform = {
  ...settings,
  backup: { destination: 's3://all', auth: 'Secret', credentialsSecret: 'keys', onExistingArchive: 'Restore' },
} as const;
const makePlan = (changes: Changes, on = platform as typeof settings) =>
  planCluster(observed({ record: buildInitialRecord(), pods: [], ...changes }), on);
const server = { host: 'old', credentialsSecret: 'login' };

test("a new cluster gets the platform's onExistingArchive", () => {
  expect(makePlan({}).source).toEqual({ kind: 'empty', onExistingArchive: 'Restore' });
  expect(makePlan({}, settings).source).toEqual({ kind: 'empty', onExistingArchive: 'Wait' });
});

test("a restore uses the named cluster's store and key, or the defaults if that cluster is gone", () => {
  const spec = { bootstrap: { restore: { cluster: 'live' } } };
  const live = { backup: { destination: 's3://own/live' }, security: { encryption: { keySecret: 'shared' } } };
  const archive = (destination: string, keySecret: string) => ({ archive: { store: { destination }, keySecret } });
  expect(makePlan({ spec, sourceCluster: observed({ spec: live }).cluster }).source).toMatchObject(
    archive('s3://own/live', 'shared'),
  );
  expect(makePlan({ spec }).source).toMatchObject(archive('s3://all/prod/team/live', 'live.backup-key'));
  expect(makePlan({ spec }, settings).source).toMatchObject({ kind: 'unknown' });
});

test('a cluster that has served has no source, and its agents lose the Secret', () => {
  for (const spec of [{ standby: server }, { bootstrap: { import: server } }]) {
    expect(listAgentSecrets(makePlan({ spec }))).toEqual(['login']);
    for (const served of [{ record: record() }, { record: undefined, status: { version: '16.4' } }]) {
      expect(makePlan({ spec, ...served }).source).toBeUndefined();
      expect(listAgentSecrets(makePlan({ spec, ...served }))).toEqual([]);
    }
  }
});

test('a replica cluster keeps its source until it is promoted, also while the record is lost', () => {
  const standby = makePlan({ spec: { standby: server } });
  const configMap = buildInstanceConfigMap(standby, buildInstanceConfig(standby));
  const promoting = { kind: 'standby', follows: { ...server, port: 5432 }, promote: true };
  expect(makePlan({ configMap }).source).toEqual(promoting);
  expect(makePlan({ configMap, record: undefined, status: { version: '16.4' } }).source).toEqual(promoting);
  expect(makePlan({ configMap, record: record() }).source).toBeUndefined();
});
