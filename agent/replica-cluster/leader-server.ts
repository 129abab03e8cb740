import { getErrorMessage } from '../../kube/errors';
import type { Parameters } from '../postgres/config/settings';
import type { Instance } from '../postgres/instance';
import { ProgramError, run } from '../postgres/server/programs';
import { parseLsn } from '../postgres/wal/lsn';
import { replaceFile } from '../runtime/files';
import { mebibytes } from '../runtime/progress';
import type { SourceServer } from '../sources/source-server';
import { BlockedError } from '../store/errors';
import type { Leader } from './leader';
import { checkSource } from './source-check';
import { reserveWal } from './wal-reservation';

/** The stream uses no slot, since a `WalHold` keeps the WAL. */
export const SERVER_SETTINGS: Parameters = { primary_slot_name: '' };

/** Asks a server over a replication connection, which is all that the login needs to allow. */
export async function lookAtServer(instance: Instance, source: SourceServer, signal: AbortSignal): Promise<Leader> {
  const { dataDir, configuration } = instance;
  const questions = ['--command=IDENTIFY_SYSTEM', '--command=SHOW server_version_num'];
  const args = ['-XAtw', `--dbname=${source.conninfo({ replication: 'true' })}`, ...questions];
  const answer = await run('psql', args, { signal }).catch((error: unknown) => {
    throw source.unreachable(getErrorMessage(error).replace(/^psql failed: (psql: error: )?/, ''));
  });
  const [, systemId, timeline, end = '', version] = /^(\d+)\|(\d+)\|(\S+)\|\n(\d+)$/m.exec(answer) ?? [];
  if (!version) throw source.unreachable(answer);
  const [position, major] = [parseLsn(end), Math.floor(Number(version) / 10_000)];
  if (major !== configuration.major) {
    const message = `${source.address} runs PostgreSQL ${major}, and this image has ${configuration.major}.`;
    const fix = `Set spec.version to "${major}", or use spec.bootstrap.import to change the version.`;
    throw new BlockedError('SourceVersionMismatch', `${message} ${fix}`);
  }
  return {
    systemId,
    check: (checking) =>
      checkSource(
        (name, work) => source.within(name, checking, work),
        source.firstDatabase,
        configuration.config,
        checking,
      ),
    async copy(progress, copying) {
      const step = `Copying the database from ${source.address}`;
      progress(`${step}.`);
      const onOutput = (text: string): void => {
        const [, total, percent] = [...text.slice(-512).matchAll(/\d+\/(\d+) kB \((\d+)%\)/g)].at(-1) ?? [];
        if (percent) progress(`${step}: ${percent}% of ${mebibytes(Number(total) * 1024)}.`);
      };
      const options = ['--wal-method=stream', '--checkpoint=fast', '--no-password', '--progress'];
      const copy = (...more: string[]): Promise<string> =>
        run('pg_basebackup', ['-D', dataDir, '-d', source.conninfo(), ...options, ...more], {
          signal: copying,
          onOutput,
        });
      // It makes a temporary slot of its own before it copies anything, and fails if the source has none to give.
      await copy().catch((error: unknown) => {
        if (!(error instanceof ProgramError) || !error.output.includes('CREATE_REPLICATION_SLOT')) throw error;
        return copy('--no-slot');
      });
    },
    reserveWal: () => reserveWal(source, major),
    connect() {
      const options = Object.entries(source.libpqOptions({ application_name: configuration.placement.slotName }));
      replaceFile(configuration.serviceFile, `[leader]\n${options.map((pair) => `${pair.join('=')}\n`).join('')}`);
      return Promise.resolve();
    },
    end: () => ({ timeline: Number(timeline), lsn: position }),
    copyWouldHelp: ({ streaming }) => !streaming,
  };
}
