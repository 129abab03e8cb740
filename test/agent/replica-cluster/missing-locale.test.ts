import { findCondition } from '../../../lib/api/schema/conditions';
import { buildInitialRecord } from '../../../lib/api/wire/record';
import { clusterStatus, planCluster } from '../../controller/cluster/decisions';
import { NOW, observed, pod, settings } from '../../controller/cluster/fixtures';
import { eventually } from '../../support/eventually';
import { useFixtures } from '../sources/fixtures';

jest.setTimeout(120_000);

const { startSource, startAgent } = useFixtures();

test.each([
  ['follows its source', false],
  ['is to be promoted', true],
])(
  'a replica cluster that %s is Failed while the image lacks the locale of the database postgres',
  async (_, promote) => {
    const source = await startSource(16);
    await source.query([
      'create role copier login replication',
      "update pg_database set datcollate = 'xx_XX.UTF-8' where datname = 'postgres'",
    ]);
    // A login that may only replicate cannot check the source, so the problem shows only on the copy.
    source.setHba('local replication copier trust');
    const agent = await startAgent(source, { username: 'copier' });
    await agent.call('runStandby', promote);
    const message = expect.stringMatching(/database postgres cannot be opened.*xx_XX.UTF-8.*spec.image/);
    const report = await eventually(async () => {
      const said = await agent.call('standbyReport');
      expect(said).toMatchObject({ state: 'LocaleMissing', message, ready: false, stuck: true });
      return said;
    });

    const seen = observed({
      spec: { instances: 1 },
      replicas: 1,
      record: buildInitialRecord(),
      pods: [pod(0, report)],
    });
    const follows = { ...source.address(), credentialsSecret: 'source' };
    const plan = { ...planCluster(seen, settings), source: { kind: 'standby' as const, follows, promote } };
    const { phase, conditions } = clusterStatus(seen, plan, { failures: [] }, NOW);
    expect(phase).toBe('Failed');
    expect(findCondition(conditions, 'Ready')).toMatchObject({ status: 'False', reason: 'LocaleMissing', message });
    expect(findCondition(conditions, 'Following')).toMatchObject({ status: 'False' });
  },
);
