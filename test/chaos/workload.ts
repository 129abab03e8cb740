import { Informer } from '../../kube/informer';
import { Pod } from '../../kube/resources';
import { podNames } from '../../lib/api/derive/instances';
import { CLUSTER_LABEL } from '../../lib/api/v1/names';
import { client } from '../support/client';
import type { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { untilHealthy } from '../support/instances';
import { checkHistory, type Verdict } from './history';
import { CREATE_LEDGER, readLogin, readStoredIds, type WriterOptions, Writers } from './writers';

export const MAX_INSTANCES = 5;

export interface Findings extends Verdict {
  readonly acknowledged: number;
  /** The standbys whose rows never come to match the primary's. */
  readonly differing: string[];
}

export interface Workload {
  readonly writers: Writers;
  /** Takes the credentials that the Secret has now. */
  renewLogin(): Promise<void>;
  /** Waits for one more commit, and judges the history so far. The clients go on. */
  check(): Promise<Verdict>;
  /** Stops writing, waits until the cluster is healthy, and judges the history. */
  finish(): Promise<Findings>;
  stop(): Promise<void>;
}

/**
 * Starts clients that write through the read-write Service, through the pooler if asked, and straight to every pod. The
 * direct clients would catch a former primary that still commits.
 */
export async function startWorkload(db: Database, { pooled = false } = {}): Promise<Workload> {
  await db.query(CREATE_LEDGER);
  const pods = new Informer(client, Pod, {
    namespace: db.namespace,
    labelSelector: `${CLUSTER_LABEL}=${db.name}`,
    maxBackoffMs: 1000,
  });
  await pods.start();
  const service = await db.address('rw');
  const direct = podNames(db.name, MAX_INSTANCES).map((name): WriterOptions => {
    const host = () => pods.get({ name, namespace: db.namespace })?.status?.podIP;
    // These sessions stay open through a fault, to receive any late acknowledgement from a former primary.
    return {
      address: () => (host() ? { ...service, host: host()! } : undefined),
      patienceMs: 20_000,
      pauseMs: 20,
      retryMs: 100,
    };
  });
  const routed: WriterOptions = { address: () => service, patienceMs: 1000, pauseMs: 10, retryMs: 100 };
  const second = pooled ? await db.address('pooler') : service;
  const login = await readLogin(db);
  const writers = new Writers(login, [routed, { ...routed, address: () => second }, ...direct]);

  async function renewLogin(): Promise<void> {
    Object.assign(login, await readLogin(db));
  }

  async function check(): Promise<Verdict> {
    await writers.nextCommit();
    const acknowledgements = [...writers.acknowledgements];
    const { primary } = await untilHealthy(db);
    return checkHistory(acknowledgements, await readStoredIds((sql) => db.query(sql, { pod: primary.name })));
  }

  async function stop(): Promise<void> {
    await writers.stop();
    pods.stop();
  }

  async function finish(): Promise<Findings> {
    await stop();
    const { primary, standbys } = await untilHealthy(db);
    const digest = (pod: string) => db.query('select count(*), sum(id) from ledger', { pod }).then(JSON.stringify);
    const differing: string[] = [];
    for (const { name } of standbys) {
      const agrees = async () => {
        if ((await digest(name)) !== (await digest(primary.name))) throw new Error('The rows differ.');
      };
      await eventually(agrees, { timeoutMs: 30_000 }).catch(() => differing.push(name));
    }
    const stored = await readStoredIds((sql) => db.query(sql, { pod: primary.name }));
    const { acknowledgements } = writers;
    return { ...checkHistory(acknowledgements, stored), acknowledged: acknowledgements.length, differing };
  }

  await writers.nextCommit();
  return { writers, renewLogin, check, finish, stop };
}
