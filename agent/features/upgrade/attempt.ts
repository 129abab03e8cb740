import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../../kube/errors';
import { getMemberPod } from '../../../lib/api/wire/record';
import type { UpgradeOrder } from '../../../lib/api/wire/upgrade';
import { readControl } from '../../postgres/server/control-data';
import { withPrivateServer } from '../../postgres/server/private-server';
import { Refusal, withinLive } from '../../postgres/sql/superuser-session';
import type { DowntimeControls } from '../../supervisor/feature';
import { systemIn } from '../../upgrade/data-folders';
import { giveUp, isRunningBy, renew, switchOver, UPGRADE_TIMEOUT_MS } from '../../upgrade/record-steps';
import type { UpgradeDependencies } from './deps';
import { type Job, runUpgrade } from './pg-upgrade';
import { refusePlantedCode } from './planted-code';

const RENEW_MS = 3000;
/** Clients are shut out meanwhile, so a store that hangs is not waited for. */
const LAST_WAL_LIMIT_MS = 30_000;

const END_CLIENTS = `
  select pg_terminate_backend(pid) from pg_stat_activity where backend_type = 'client backend' and usename <> session_user`;

/**
 * The downtime, once its beginning is in the record. It ends with every server stopped, and the switch or the failure
 * recorded if that can be done. The folders are left as they are, for the next start of the agent.
 */
export async function attemptUpgrade(
  deps: UpgradeDependencies & DowntimeControls,
  order: UpgradeOrder,
  job: Job,
  say: (message: string) => void,
  cancelled: AbortSignal,
): Promise<void> {
  const { me, amend, instance, folders } = deps;
  const over = new AbortController();
  const signal = AbortSignal.any([cancelled, over.signal]);
  const timeoutMs = (): number => deps.config().failoverTimeoutMs;
  try {
    await shutOutClients(deps, signal);
    deps.retire();
    await stopServer(deps, signal);
    void keepTerm(deps, signal).catch((error: unknown) => over.abort(error));
    const { checkpoint } = await readControl(job.old.dataDir);
    // Again, now that no client can add to the schema. This start also undoes ALTER SYSTEM, which could mislead pg_upgrade.
    const parameters = { ...job.traits.settings, max_replication_slots: 32 };
    const options = { dataDir: job.old.dataDir, runDir: job.runDir, parameters, log: deps.log };
    await withPrivateServer(options, signal, (server) => refusePlantedCode(server.within, signal));

    say(`Running pg_upgrade from PostgreSQL ${order.from} to ${order.to}.`);
    await runUpgrade(job, Math.min(4, availableParallelism()), signal);
    const upgraded = { systemId: (await systemIn(folders.made)) ?? '', checkpoint, at: new Date().toISOString() };
    const record = await amend((now) => switchOver(now, me, upgraded, timeoutMs()), signal);
    if (record?.systemId !== upgraded.systemId) throw new Error('The term ended before the switch.');
    await deps.volume.saveRecord(record);
    deps.event('UpgradeSwitched', `${getMemberPod(me)} holds the data as PostgreSQL ${order.to}, which starts now.`);
  } catch (error) {
    const note = getErrorMessage(signal.aborted ? signal.reason : error);
    const stage = error instanceof Refusal && !signal.aborted ? 'failed' : 'interrupted';
    deps.retire();
    await Promise.all([instance.server.abort(), folders.stopMade()]);
    // Should this not land, the next start of the agent ends the term, or the other members do.
    const limit = AbortSignal.timeout(UPGRADE_TIMEOUT_MS);
    const record = await amend((now) => giveUp(now, me, { stage, note }, timeoutMs()), limit).catch(() => undefined);
    if (record?.upgrade?.stage === 'switched') return;
    deps.event('UpgradeRolledBack', `PostgreSQL ${order.from} starts again, with all its data. ${note}`);
  } finally {
    over.abort();
  }
}

/** So that the old version's archive ends with its last commit. */
async function shutOutClients(deps: UpgradeDependencies & DowntimeControls, signal: AbortSignal): Promise<void> {
  const { instance } = deps;
  const { configuration, server } = instance;
  await deps.checkpoint();
  signal.throwIfAborted();
  if (!deps.config().backup) return;
  configuration.setAccess({ ...configuration.access, admitsClients: false });
  server.reload();
  await withinLive(instance)('postgres', (session) =>
    server.until(async () => (await session.query(END_CLIENTS, signal)).length === 0, signal),
  );
  const late = sleep(LAST_WAL_LIMIT_MS, undefined, { signal }).then(() => {
    throw new Error('The last WAL did not reach the store in time.');
  });
  await Promise.race([deps.backups.archiveAll(), late]);
}

/** The watchdog stays armed while the server runs, so no other member can become the primary beside it. */
async function stopServer(deps: UpgradeDependencies & DowntimeControls, signal: AbortSignal): Promise<void> {
  const { server, dataDir } = deps.instance;
  const renewedAt = performance.now();
  await renewOnce(deps, signal);
  deps.setWatchdog(renewedAt + UPGRADE_TIMEOUT_MS);
  await server.stop(signal);
  deps.setWatchdog(null);
  if ((await readControl(dataDir)).state !== 'shut down') throw new Error('PostgreSQL did not shut down cleanly.');
}

async function renewOnce({ me, amend }: UpgradeDependencies & DowntimeControls, signal: AbortSignal): Promise<void> {
  const record = await amend((now) => renew(now, me), signal);
  if (!record || !isRunningBy(record, me)) throw new Error('The other instances began an election.');
}

async function keepTerm(deps: UpgradeDependencies & DowntimeControls, signal: AbortSignal): Promise<void> {
  for (;;) {
    await renewOnce(deps, signal);
    await sleep(RENEW_MS, undefined, { signal });
  }
}
