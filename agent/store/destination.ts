import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import type { TimelineFork } from '../../lib/api/wire/record';
import { hex8 } from '../postgres/wal/lsn';
import { parseHistory } from '../postgres/wal/timelines';
import { replaceFile } from '../runtime/files';
import { type Contents, parseInfo } from './catalog';
import { type CallOptions, runPgBackRest } from './pgbackrest';
import { formatOptions, type StoreAccess } from './provider';
import { fingerprint, parseRepository, refuseNewerRepositories, type Repository } from './repository';
import { repositoryOptions, STANZA } from './repository-options';
import { explainFailure } from './store-access';
import { StoreError } from './store-error';
import { timelineOf } from './wal-line';

/** pgBackRest tries again until this has passed, so it is how long a store that is down takes to show. */
const LOOKUP = '--io-timeout=5';

/** The top folders of an archive that pgBackRest or Barman made by themselves. */
const OTHER_ARCHIVES = ['archive', 'backup', 'base', 'wals'];

const listingSchema = z.record(z.string(), z.object({ time: z.int().optional() }));

export interface Listing {
  /** Oldest first. */
  readonly repositories: readonly Repository[];
  /** Whether it holds an archive that Howdah did not make. */
  readonly foreign: boolean;
}

/** A bucket and path, and the repositories below it. Every method throws a `StoreError` that names the cause. */
export class Destination {
  /** @param folder For configuration files and locks. They hold keys, so it belongs on a memory volume. */
  constructor(
    readonly access: StoreAccess,
    private readonly folder: string,
  ) {}

  /** Writes a configuration in which these are `repo1`, `repo2` and so on, and gives the arguments that select it. */
  configure(repositories: readonly Repository[]): string[] {
    const { access, folder } = this;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const id = fingerprint([access.store.destination, ...repositories.map(({ name }) => name)].join(' '));
    const caFile = path.join(folder, `${fingerprint(access.authority ?? '')}.crt`);
    if (access.authority) replaceFile(caFile, access.authority);
    const general = {
      'lock-path': path.join(folder, `${id}.locks`),
      'log-level-file': 'off',
      'log-level-console': 'off',
      'log-level-stderr': 'warn',
      'log-timestamp': 'n',
      'compress-type': 'zst',
      'compress-level': 1,
    };
    const each = (repositories.length > 0 ? repositories : [undefined]).map((repository) =>
      repositoryOptions(access, repository, caFile),
    );
    const file = path.join(folder, `${id}.conf`);
    replaceFile(file, formatOptions(general, each));
    const keys = access.podIdentity?.keysFolder(folder, each.length);
    return [`--config=${file}`, ...(keys ? [`--config-include-path=${keys}`] : []), `--stanza=${STANZA}`];
  }

  /** Runs a command of pgBackRest on those repositories. */
  async run(repositories: readonly Repository[], args: readonly string[], options?: CallOptions): Promise<string> {
    return runPgBackRest([...this.configure(repositories), ...args], this.access.store, options);
  }

  /** It needs no key. */
  async list(signal?: AbortSignal): Promise<Listing> {
    const files = await this.files(undefined, '', signal).catch(async (error: unknown) => {
      // A listing begins with a HEAD request, whose refusal has no body. That of a GET says why.
      if (error instanceof StoreError && ['AccessDenied', 'PgBackRestFailed'].includes(error.reason)) {
        await this.run([], [LOOKUP, '--ignore-missing', 'repo-get', 'absent'], { signal });
      }
      throw error;
    });
    const names = [...files.keys()].sort();
    refuseNewerRepositories(names);
    return {
      repositories: names.flatMap((name) => parseRepository(name) ?? []),
      foreign: names.some((name) => OTHER_ARCHIVES.includes(name)),
    };
  }

  async contents(repository: Repository, signal?: AbortSignal): Promise<Contents> {
    const found = parseInfo(repository, await this.run([repository], [LOOKUP, '--output=json', 'info'], { signal }));
    if (!('error' in found)) return found;
    const { store, keySecret } = this.access;
    const failure = explainFailure(found.error, store);
    if (failure.reason !== 'PgBackRestFailed' || !repository.encrypted) throw failure;
    if (!/CryptoError|FormatError/.test(found.error)) throw failure;
    throw new StoreError(
      'WrongKey',
      `The key in the Secret ${keySecret} does not open ${store.destination}/${repository.name}. ` +
        'Apply the copy that was saved of that Secret. Another key needs another destination.',
    );
  }

  /** The way to the timeline of the last segment, which is the one that a restore should follow. */
  async history({ repository, archiveId, lastSegment }: Contents, signal?: AbortSignal): Promise<TimelineFork[]> {
    const timeline = lastSegment ? timelineOf(lastSegment) : 1;
    if (timeline === 1) return parseHistory(1, '');
    const file = `archive/${STANZA}/${archiveId}/${hex8(timeline)}.history`;
    return parseHistory(timeline, await this.run([repository], [LOOKUP, 'repo-get', file], { signal }));
  }

  /** When the last segment reached the store. Nothing that it holds is later than this. */
  async lastArchivedAt(contents: Contents, signal?: AbortSignal): Promise<number | undefined> {
    const { repository, archiveId, lastSegment } = contents;
    if (!lastSegment) return undefined;
    const files = await this.files(repository, `archive/${STANZA}/${archiveId}/${lastSegment.slice(0, 16)}`, signal);
    const seconds = [...files].find(([name]) => name.startsWith(`${lastSegment}-`))?.[1];
    return seconds === undefined ? undefined : (seconds + 1) * 1000;
  }

  /** The entries of a folder, and for each file when it was written, in seconds. */
  async files(
    repository: Repository | undefined,
    folder: string,
    signal?: AbortSignal,
  ): Promise<Map<string, number | undefined>> {
    const args = [LOOKUP, '--output=json', 'repo-ls', ...(folder ? [folder] : [])];
    const listing = listingSchema.parse(JSON.parse(await this.run(repository ? [repository] : [], args, { signal })));
    return new Map(Object.entries(listing).flatMap(([name, { time }]) => (name === '.' ? [] : [[name, time]])));
  }
}
