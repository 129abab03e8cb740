import { rmSync } from 'node:fs';
import path from 'node:path';
import { readIfPresent, replaceFile } from '../runtime/files';
import type { Destination } from './destination';
import { findPgBackRest } from './pgbackrest';
import type { Repository } from './repository';

const shellQuote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** The segments of the latest calls of `restore_command`. A name is empty if there has been no such call. */
export interface LastFetches {
  /** The last segment that was fetched. PostgreSQL may move the file into `pg_wal` much later, and has it only then. */
  readonly fetched: string;
  /** The last segment that was requested. This call is never older than the call that `fetched` describes. */
  readonly requested: string;
}

export interface FetchRules {
  /** Later segments count as absent, so that recovery ends where it was planned to even if the archive grows. */
  readonly lastSegment?: string;
  /**
   * Whether a failed fetch aborts recovery. PostgreSQL takes any exit status up to 125 for the end of the archive, and
   * would otherwise promote with WAL missing.
   */
  readonly failuresAreFatal: boolean;
}

const getRequestMarker = (marker: string): string => `${marker}.requested`;

/**
 * Builds the shell script that `restore_command` runs.
 *
 * @param calls For each repository, the command line that runs pgBackRest on it.
 * @param marker The file that gets the name of the last fetched segment. A file beside it names the last requested.
 */
export function buildFetchScript(calls: readonly (readonly string[])[], marker: string, rules: FetchRules): string {
  const isSegment = '[[ $1 =~ ^[0-9A-F]{24}$ ]]';
  return [
    'LC_ALL=C',
    `${isSegment} && echo "$1" >${shellQuote(getRequestMarker(marker))}`,
    ...(rules.lastSegment ? [`${isSegment} && [[ \${1:8} > ${rules.lastSegment.slice(8)} ]] && exit 1`] : []),
    'settle() {',
    `  (($2 > 1)) && exit ${rules.failuresAreFatal ? 255 : 1}`,
    '  (($2 == 1)) && return',
    `  ${isSegment} && echo "$1" >${shellQuote(marker)}`,
    '  exit 0',
    '}',
    ...calls.map((call) => `${call.map(shellQuote).join(' ')} archive-get "$1" "$2"; settle "$1" $?`),
    'exit 1',
    '',
  ].join('\n');
}

/** Provides a `restore_command` that looks for WAL in all repositories of a lineage. It never writes to the store. */
export class WalFetcher {
  private readonly script: string;
  private readonly marker: string;

  constructor(
    runDir: string,
    private readonly dataDir: string,
  ) {
    this.script = path.join(runDir, 'fetch-wal.sh');
    this.marker = path.join(runDir, 'fetched-wal');
    for (const file of [this.marker, getRequestMarker(this.marker)]) rmSync(file, { force: true });
    replaceFile(this.script, 'exit 1\n');
  }

  get command(): string {
    return `bash ${shellQuote(this.script)} %f %p`;
  }

  /** Sets the repositories to fetch from. It may be called again while the server is running. */
  setRepositories(destination: Destination, repositories: readonly Repository[], rules: FetchRules): void {
    // Each repository gets its own call, because pgBackRest skips a failing repository when it is given several.
    const calls = repositories.map((each) => [
      findPgBackRest(destination.access.store),
      ...destination.configure([each]),
      `--pg1-path=${this.dataDir}`,
    ]);
    replaceFile(this.script, buildFetchScript(calls, this.marker, rules));
  }

  async readLastFetches(): Promise<LastFetches> {
    const read = async (file: string): Promise<string> => (await readIfPresent(file))?.trim() ?? '';
    // The fetched segment is read first, so that the request which is read next cannot be older than that fetch.
    const fetched = await read(this.marker);
    return { fetched, requested: await read(getRequestMarker(this.marker)) };
  }
}
