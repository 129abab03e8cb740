import { rmSync } from 'node:fs';
import path from 'node:path';
import { readIfPresent, replaceFile } from '../runtime/files';
import type { Destination } from './destination';
import { findPgBackRest } from './pgbackrest';
import type { Repository } from './repository';

const shellQuote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** The latest calls of `restore_command` for a segment. A name is empty if there was none. */
export interface Fetches {
  /** The last that succeeded. PostgreSQL has the file only once it moves it into `pg_wal`, which may be much later. */
  readonly fetched: string;
  /** The last that began, which is never an earlier call than that of `fetched`. */
  readonly requested: string;
}

export interface FetchRules {
  /** Segments past this one count as absent, so that recovery ends where the plan said, however the archive grows. */
  readonly lastSegment?: string;
  /** PostgreSQL takes any exit status up to 125 for the end of the archive, and would promote with WAL missing. */
  readonly failuresAreFatal: boolean;
}

const getRequestMarker = (marker: string): string => `${marker}.requested`;

/**
 * @param calls For each repository, the words that run pgBackRest on it.
 * @param marker The file that names the segment which was fetched last. One beside it names the last request.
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

/** A `restore_command` that reads across the repositories of a lineage. It only ever reads. */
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

  /** It may be called again under a running server. */
  aim(destination: Destination, repositories: readonly Repository[], rules: FetchRules): void {
    // One call each, since pgBackRest passes over a repository that fails if it is given several.
    const calls = repositories.map((each) => [
      findPgBackRest(destination.access.store),
      ...destination.configure([each]),
      `--pg1-path=${this.dataDir}`,
    ]);
    replaceFile(this.script, buildFetchScript(calls, this.marker, rules));
  }

  async fetches(): Promise<Fetches> {
    const read = async (file: string): Promise<string> => (await readIfPresent(file))?.trim() ?? '';
    // In this order, so that the request is not one from before the fetch.
    const fetched = await read(this.marker);
    return { fetched, requested: await read(getRequestMarker(this.marker)) };
  }
}
