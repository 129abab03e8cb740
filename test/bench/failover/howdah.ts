import { Deployment, Pod } from '../../../kube/resources';
import { CONTROLLER_NAME, DEFAULT_PLATFORM_NAMESPACE } from '../../../lib/api/v1/names';
import { readLogin } from '../../chaos/writers';
import { client } from '../../support/client';
import type { Database } from '../../support/database';
import { eventually } from '../../support/eventually';
import { between, faults } from '../../support/faults';
import { howdah } from '../../support/howdah';
import { POSTMASTER, resetFailoverTimeout, untilHealthy } from '../../support/instances';
import type { Contender } from './contender';

/**
 * Makes a Howdah cluster a contender. A second cut within two minutes lengthens the failover timeout. Unless `widens`
 * is set, the timeout is reset before each run, so that every run measures a single incident.
 */
export async function howdahContender(db: Database, name: string, { widens = false } = {}): Promise<Contender> {
  return {
    name,
    login: await readLogin(db),
    addresses: [await db.address('rw')],
    cycleMs: 800,
    timeout: `failoverTimeout ${(await db.record()).failoverTimeoutMs! / 1000} s`,
    query: (sql) => db.query(sql),
    async untilHealthy() {
      await untilHealthy(db);
      if (!widens) await resetFailoverTimeout(db);
    },
    untilRecovered: () => untilHealthy(db),
    async injectFault(scenario) {
      const { primary } = await untilHealthy(db);
      const node = await primary.node();
      switch (scenario) {
        case 'switchover':
          return void (await howdah('switchover', db));
        case 'deleted':
          return void (await client.delete(Pod, primary.key));
        case 'killed':
          return void (await primary.signal(POSTMASTER, 'SIGKILL'));
        case 'dead':
          await faults().killNode(node);
          return () => faults().reviveNode(node);
        case 'cut':
          await faults().cut(...between({ node }, 'everything'));
          return () => faults().heal(...between({ node }, 'everything'));
      }
    },
  };
}

export async function withoutController<T>(work: () => Promise<T>): Promise<T> {
  const namespace = DEFAULT_PLATFORM_NAMESPACE;
  const scale = (replicas: number) =>
    client.patch(Deployment, { name: CONTROLLER_NAME, namespace }, { spec: { replicas } });
  await scale(0);
  try {
    await eventually(async () => {
      if ((await client.list(Pod, { namespace })).length > 0) throw new Error('The controller still runs.');
    });
    return await work();
  } finally {
    await scale(2);
  }
}
