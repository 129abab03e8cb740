import { Lease, Pod } from '../../kube/resources';
import type { Cut } from '../../sandbox/node/api';
import { client } from '../support/client';
import type { Database } from '../support/database';
import { between, faults, stopApiServer } from '../support/faults';
import { runHowdah } from '../support/howdah';
import { AGENT, ANY_POSTGRES, type Instance, POSTMASTER, signalAll } from '../support/instances';
import type { Random } from './random';
import { MAX_INSTANCES } from './workload';

export type Undo = () => Promise<unknown>;

export interface FaultTarget {
  readonly db: Database;
  readonly victim: Instance;
  readonly others: readonly Instance[];
  /** The victim's node. It is read beforehand, because the API server may be down by the time it is needed. */
  readonly node: string;
  readonly random: Random;
}

export interface Fault {
  readonly name: string;
  /** Set if the fault needs neither the API server nor the victim's processes, and so can follow any other fault. */
  readonly overlaps?: true;
  inject(scene: FaultTarget): Promise<Undo | void>;
}

async function cut(...cuts: Cut[]): Promise<Undo> {
  await faults().cut(...cuts);
  return () => faults().heal(...cuts);
}

async function freeze(victim: Instance, pattern: RegExp): Promise<Undo> {
  const pids = await victim.signal(pattern, 'SIGSTOP');
  // Only processes that are still in this container are resumed, because the other PIDs may have been reused.
  return async () =>
    signalAll(
      (await victim.pids(pattern).catch(() => [])).filter((pid) => pids.includes(pid)),
      'SIGCONT',
    );
}

async function failNode(how: 'killNode' | 'freezeNode', node: string): Promise<Undo> {
  await faults()[how](node);
  return () => faults().reviveNode(node);
}

/** Every kind of fault that the chaos runs inject. */
export const FAULTS: readonly Fault[] = [
  { name: 'PostgreSQL killed', inject: async ({ victim }) => void (await victim.signal(POSTMASTER, 'SIGKILL')) },
  { name: 'agent killed', inject: async ({ victim }) => void (await victim.signal(AGENT, 'SIGKILL')) },
  { name: 'container killed', inject: ({ victim }) => faults().killContainer(victim.key) },
  { name: 'node dead', overlaps: true, inject: ({ node }) => failNode('killNode', node) },
  { name: 'node paused', overlaps: true, inject: ({ node }) => failNode('freezeNode', node) },
  { name: 'agent paused', inject: ({ victim }) => freeze(victim, AGENT) },
  { name: 'PostgreSQL paused', inject: ({ victim }) => freeze(victim, ANY_POSTGRES) },
  { name: 'pod deleted', inject: async ({ victim }) => void (await client.delete(Pod, victim.key)) },
  { name: 'volume lost', inject: ({ victim }) => faults().wipeVolume(victim.pvcKey) },
  {
    name: 'cut off from everything',
    overlaps: true,
    inject: ({ victim }) => cut(...between(victim.key, 'everything')),
  },
  {
    name: 'cut off from all but clients',
    overlaps: true,
    inject: ({ victim, others }) =>
      cut(...between(victim.key, 'api'), ...others.flatMap(({ key }) => between(victim.key, key))),
  },
  {
    name: 'cut off from its peers',
    overlaps: true,
    inject: ({ victim, others }) => cut(...others.flatMap(({ key }) => between(victim.key, key))),
  },
  // What was sent meanwhile arrives late, when TCP repeats it after the cut has healed.
  {
    name: 'its packets to peers lost',
    overlaps: true,
    inject: ({ victim, others }) => cut(...others.map(({ key }) => ({ from: victim.key, to: key }))),
  },
  {
    name: "one peer's packets to it lost",
    overlaps: true,
    inject: ({ victim, others, random }) => cut({ from: random.pick(others).key, to: victim.key }),
  },
  {
    name: "the API server's answers to it lost",
    overlaps: true,
    inject: ({ victim }) => cut({ from: 'api', to: victim.key }),
  },
  { name: 'API server down', inject: () => stopApiServer() },
  { name: 'Lease deleted', inject: async ({ db }) => void (await client.delete(Lease, db.key)) },
  {
    name: 'scaled',
    async inject({ db, others, random }) {
      const sizes = [3, 4, MAX_INSTANCES].filter((size) => size !== others.length + 1);
      await db.change({ instances: sizes.includes(3) ? 3 : random.pick(sizes) });
    },
  },
  {
    name: 'switchover',
    async inject({ db }) {
      // The command may fail when another fault follows. Only the cluster's behaviour is judged.
      const command = runHowdah(['switchover', db.name, '-n', db.namespace, '--timeout', '20s']);
      return () => command;
    },
  },
];
