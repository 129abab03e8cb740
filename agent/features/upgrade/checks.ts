import path from 'node:path';
import { getErrorMessage } from '../../../kube/errors';
import type { UpgradeOrder } from '../../../lib/api/wire/upgrade';
import { derivedParameters, type Parameters } from '../../postgres/config/settings';
import { withPrivateServer } from '../../postgres/server/private-server';
import { nameInstallUser } from '../../postgres/sql/inherited-roles';
import { inEachDatabase, Refusal, withinLive } from '../../postgres/sql/superuser-session';
import { mebibytes } from '../../runtime/progress';
import { bytesIn } from '../../upgrade/data-folders';
import { imagePrograms } from '../../upgrade/old-programs';
import type { UpgradeDependencies } from './deps';
import { checkUpgrade, createNewDirectory, type Job, type Traits } from './pg-upgrade';
import { refusePlantedCode } from './planted-code';

const TRAITS = `
  select pg_encoding_to_char(encoding) as encoding, datcollate as collate, datctype as ctype,
    current_setting('data_checksums') = 'on' as checksums,
    (pg_size_bytes(current_setting('wal_segment_size')) / 1048576)::int as "segmentMegabytes",
    (select json_object_agg(name, current_setting(name)) from unnest(array[
      'shared_preload_libraries', 'max_connections', 'max_locks_per_transaction', 'max_prepared_transactions',
      'max_worker_processes', 'max_wal_senders', 'track_commit_timestamp']) as name) as settings
  from pg_database where datname = 'template1'`;

/** Large objects are linked like the files of tables. */
const CATALOG_BYTES = `
  select sum(pg_total_relation_size(oid))::float8 as bytes from pg_class
  where relnamespace = 'pg_catalog'::regnamespace and relkind = 'r' and relname <> 'pg_largeobject'`;

/**
 * All that can be checked while the old version serves. It leaves the new data directory ready for pg_upgrade.
 *
 * @throws with what is wrong and what to do.
 */
export async function checkLive(deps: UpgradeDependencies, order: UpgradeOrder, signal: AbortSignal): Promise<Job> {
  const { folders, old, log } = deps;
  const { instance } = deps;
  const [next, config, within] = [await imagePrograms(), deps.config(), withinLive(instance)];
  if (old?.major !== order.from || next.major !== order.to) {
    throw new Error(
      `This pod lacks the programs of PostgreSQL ${order.from} or ${order.to}. Delete it, to have it made anew.`,
    );
  }
  await refusePlantedCode(within, signal);
  const renamed = await within('postgres', (session) => nameInstallUser(session, signal));
  if (renamed) log.warn({ role: renamed }, 'The first superuser is now called postgres, as pg_upgrade needs');

  await folders.discardMade();
  const traits = await within('postgres', (session) => session.row<Traits>(TRAITS, signal));
  await requireRoom(deps, traits, signal);
  const runDir = instance.configuration.placement.socketDir;
  const job = { old: { ...old, dataDir: instance.dataDir }, next: { ...next, dataDir: folders.made }, runDir, traits };
  await createNewDirectory(job, signal);

  // Now, since the new directory must not be started between pg_upgrade and the switch.
  const parameters: Parameters = {
    ...derivedParameters(config, 0, order.to),
    ...config.parameters,
    shared_preload_libraries: traits.settings.shared_preload_libraries ?? '',
  };
  const trial = { dataDir: folders.made, runDir, parameters, log, bin: next.bin };
  const complaints: string[] = [];
  const onLine = (line: string): void => {
    const complaint = /LOG: +((?:unrecognized|invalid).*?)(?: in file ".*)?$/.exec(line)?.[1];
    if (complaint) complaints.push(complaint);
  };
  await withPrivateServer({ ...trial, onLine }, signal, () => Promise.resolve()).catch((error: unknown) => {
    const why = complaints.join('; ') || getErrorMessage(error);
    throw new Refusal(`PostgreSQL ${order.to} does not start with spec.parameters: ${why}. Correct or remove them.`);
  });
  await checkUpgrade(job, instance.server.port, signal);
  return job;
}

/** The catalogs are made anew, by way of a dump and of WAL, and the status of transactions is copied. */
async function requireRoom(
  deps: UpgradeDependencies,
  { segmentMegabytes }: Traits,
  signal: AbortSignal,
): Promise<void> {
  const { instance } = deps;
  const sizes = await inEachDatabase(withinLive(instance), signal, async (session) => {
    return 2 * (await session.row<{ bytes: number }>(CATALOG_BYTES, signal)).bytes;
  });
  for (const name of ['pg_xact', 'pg_multixact']) sizes.push(await bytesIn(path.join(instance.dataDir, name)));
  const needed = sizes.reduce((sum, bytes) => sum + bytes, 8 * segmentMegabytes * 2 ** 20);
  if ((await deps.folders.freeBytes(deps.config().storageBytes)) >= needed) return;
  throw new Refusal(`The primary's volume needs ${mebibytes(needed)} free, and has less. Raise spec.storage.size.`);
}
