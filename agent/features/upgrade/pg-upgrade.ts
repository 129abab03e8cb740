import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { formatParameters, type Parameters, SUPERUSER } from '../../postgres/config/settings';
import { ProgramError, run, runInitdb } from '../../postgres/server/programs';
import { guestOptions, Refusal } from '../../postgres/sql/superuser-session';
import { readIfPresent } from '../../runtime/files';
import type { Programs } from '../../upgrade/old-programs';
import { explainFailure } from './pg-upgrade-output';

/** What the new data directory must share with the old one, and what either server needs to load the schema. */
export interface Traits {
  readonly encoding: string;
  readonly collate: string;
  readonly ctype: string;
  readonly checksums: boolean;
  readonly segmentMegabytes: number;
  readonly settings: Parameters;
}

export interface Job {
  readonly old: Programs & { readonly dataDir: string };
  readonly next: Programs & { readonly dataDir: string };
  /** On the memory volume, for the socket and settings. */
  readonly runDir: string;
  readonly traits: Traits;
}

export function initdbArguments({ next, traits }: Pick<Job, 'next' | 'traits'>): string[] {
  const locale = [
    `--encoding=${traits.encoding}`,
    '--locale=C',
    `--lc-collate=${traits.collate}`,
    `--lc-ctype=${traits.ctype}`,
  ];
  // From 18 on they are the default, and only then is there an option against them.
  const checksums = traits.checksums ? ['--data-checksums'] : next.major >= 18 ? ['--no-data-checksums'] : [];
  // pg_upgrade syncs the whole directory at its end.
  const fixed = ['-U', SUPERUSER, '--auth=reject', '--no-sync', `--wal-segsize=${traits.segmentMegabytes}`];
  return ['-D', next.dataDir, ...fixed, ...locale, ...checksums];
}

/**
 * For both servers that pg_upgrade starts. Nothing else of the live configuration is in it: 17.0 to 17.5 fail with
 * `max_slot_wal_keep_size` set, and either would wait for synchronous standbys.
 */
function upgradeParameters({ settings, segmentMegabytes }: Traits, hbaFile: string): Parameters {
  return {
    ...settings,
    hba_file: hbaFile,
    ident_file: '/dev/null',
    // After a failure the standbys replay what the old server wrote, and may have to be rewound.
    wal_log_hints: 'on',
    max_replication_slots: 32,
    max_logical_replication_workers: 0,
    max_wal_size: `${4 * segmentMegabytes}MB`,
    min_wal_size: `${2 * segmentMegabytes}MB`,
    huge_pages: 'off',
  };
}

export async function createNewDirectory(job: Job, signal: AbortSignal): Promise<void> {
  await runInitdb(path.join(job.next.bin, 'initdb'), initdbArguments(job), signal);
}

/** Against the old server as it serves on that port. */
export function checkUpgrade(job: Job, port: number, signal: AbortSignal): Promise<void> {
  // To see whether the old server runs, pg_upgrade tries to start it. That must fail even if it has just stopped.
  return pgUpgrade(
    job,
    ['--check', `--old-port=${port}`, `--new-port=${port === 50432 ? 50433 : 50432}`],
    'absent',
    signal,
  );
}

/** It links the files of tables into the new directory, so it needs neither their room nor the time to copy them. */
export function runUpgrade(job: Job, jobs: number, signal: AbortSignal): Promise<void> {
  return pgUpgrade(job, [`--jobs=${jobs}`], 'postgresql.conf', signal);
}

/** @throws Refusal if it has looked at the data and refuses it, so that another attempt would end the same way. */
async function pgUpgrade(job: Job, more: string[], oldConfig: string, signal: AbortSignal): Promise<void> {
  const { old, next } = job;
  const folder = path.join(job.runDir, 'upgrade');
  // Before 15 it writes its logs and the dump of the schema where it runs. They are removed with the new directory.
  const cwd = path.join(next.dataDir, 'howdah-upgrade');
  const [hba, config] = [path.join(folder, 'hba.conf'), path.join(folder, 'postgresql.conf')];
  await rm(folder, { recursive: true, force: true });
  for (const each of [folder, cwd]) await mkdir(each, { recursive: true, mode: 0o700 });
  await writeFile(hba, `local all ${SUPERUSER} trust\n`);
  await writeFile(config, formatParameters(upgradeParameters(job.traits, hba)));
  const args = [
    '--link',
    `--username=${SUPERUSER}`,
    `--socketdir=${folder}`,
    ...more,
    `--old-bindir=${old.bin}`,
    `--old-datadir=${old.dataDir}`,
    `--old-options=-c config_file=${path.join(folder, oldConfig)}`,
    `--new-bindir=${next.bin}`,
    `--new-datadir=${next.dataDir}`,
    `--new-options=-c config_file=${config}`,
  ];
  try {
    await run(path.join(next.bin, 'pg_upgrade'), args, { signal, cwd, env: { PGOPTIONS: guestOptions(old.major) } });
  } catch (error) {
    if (!(error instanceof ProgramError) || !error.exited) throw error;
    const { message, refused } = await explainFailure(error.output, (file) => readIfPresent(path.resolve(cwd, file)));
    throw refused ? new Refusal(message) : new Error(message);
  }
  await rm(cwd, { recursive: true });
}
