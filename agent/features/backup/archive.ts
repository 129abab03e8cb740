import path from 'node:path';
import type { TimelineFork } from '../../../lib/api/wire/record';
import { hex8 } from '../../postgres/wal/lsn';
import { knownTimelines } from '../../postgres/wal/timelines';
import { type Backup, type Contents, usableBackups } from '../../store/catalog';
import type { Destination } from '../../store/destination';
import type { CallOptions } from '../../store/pgbackrest';
import { nextRepository, type Repository } from '../../store/repository';
import { STANZA } from '../../store/repository-options';
import { StoreError } from '../../store/store-error';
import { isCurrent, type KeyPolicy, refuseByContents, refuseByName, type Writer } from './ownership';
import type { Expiry } from './retention';
import type { Taken } from './schedule';

/** The primary whose archive it is. */
export interface ArchiveSource extends Writer {
  readonly history: readonly TimelineFork[];
  readonly walDir: string;
  /** The options by which pgBackRest finds the server. */
  readonly server: readonly string[];
  /** With the credentials and the key as they are now. */
  destination(): Promise<Destination>;
  keyPolicy(): KeyPolicy;
  began(repository: Repository, previous: Repository | undefined): void;
  skipped(repository: Repository, error: StoreError): void;
}

/** The archive as it was last read. */
export interface ArchiveView {
  /** Oldest first, as is `usable`. */
  readonly all: readonly Contents[];
  readonly usable: readonly Backup[];
  /** The repository that takes backups. */
  readonly current: Contents & Taken;
  /** Those that take WAL. Until a new repository has a backup the one before is among them, so that there is no gap. */
  readonly targets: readonly Contents[];
  /** The Secret whose key has opened an encrypted repository, if one was opened. */
  readonly keySecret?: string;
}

const ALREADY_ARCHIVED = 45;
/** The faults of one repository, as opposed to those of the whole store. */
const UNREADABLE = ['WrongKey', 'KeyMissing', 'PgBackRestFailed'];

/** A cluster's own repositories, as its primary writes them. Nothing is written until `read` has found them to be so. */
export class Archive {
  view: ArchiveView | undefined;
  private reading: Promise<unknown> = Promise.resolve();
  private readonly withHistory = new Set<string>();
  private readonly closed = new Set<string>();

  constructor(
    private readonly source: ArchiveSource,
    private readonly signal: AbortSignal,
  ) {}

  /**
   * Reads the destination, and begins a repository if there is none to go on with.
   *
   * @param replace The name of a repository that is not to be gone on with.
   */
  read(replace?: string): Promise<ArchiveView> {
    const view = this.reading.then(async () => (this.view = await this.survey(replace)));
    this.reading = view.catch(() => undefined);
    return view;
  }

  /** After a gap in the WAL: begins a repository, and sends the earlier ones nothing more, so that each stays whole. */
  startOver({ all }: ArchiveView): Promise<ArchiveView> {
    for (const { repository } of all) this.closed.add(repository.name);
    return this.read();
  }

  /** The older repository comes first, so that it has all WAL by the time that the newer has a usable backup. */
  async push(name: string): Promise<void> {
    if (!this.view) throw new Error('The archive has not been read.');
    const { targets } = this.view;
    const destination = await this.source.destination();
    for (const { repository } of targets) await this.send(destination, repository, name);
  }

  async backUp(repository: Repository, args: readonly string[], options: CallOptions): Promise<void> {
    // Its check would insist on being the archive_command. The caller waits for the WAL instead.
    const fixed = ['--no-archive-check', '--start-fast', '--no-expire-auto'];
    const destination = await this.source.destination();
    const all = [...this.source.server, ...fixed, ...args, 'backup'];
    await destination.run([repository], all, { ...options, signal: this.signal });
  }

  async expire({ repositories, trim }: Expiry): Promise<void> {
    const { signal, source } = this;
    const destination = await source.destination();
    for (const repository of repositories) {
      // The stop is a file among the locks of this one repository.
      await destination.run([repository], ['stop'], { signal });
      await destination.run([repository], [...source.server, '--force', 'stanza-delete'], { signal });
    }
    if (!trim) return;
    const keep = [`--repo1-retention-full=${trim.keepFull}`, '--repo1-retention-history=0'];
    await destination.run([trim.repository], [...keep, 'expire'], { signal });
  }

  private async survey(replace: string | undefined): Promise<ArchiveView> {
    const { source, signal } = this;
    const destination = await source.destination();
    const url = destination.access.store.destination;
    const listing = await destination.list(signal);
    const foreign = refuseByName(url, listing, source);
    if (foreign) throw foreign;
    const all = await this.readAll(destination, listing.repositories);
    const refusal = refuseByContents(url, all, source);
    if (refusal) throw refusal;

    const mine = all.filter(({ repository, systemId }) => repository.lineage === source.lineage && systemId);
    const [policy, last] = [source.keyPolicy(), mine.at(-1)];
    const isOpen = ({ repository }: Contents): boolean => !this.closed.has(repository.name);
    const goesOn =
      last && isOpen(last) && last.repository.name !== replace && isCurrent(last.repository, policy, Date.now());
    const current = goesOn ? last : await this.create(destination, policy, listing.repositories.at(-1));
    if (!goesOn) {
      all.push(current);
      source.began(current.repository, last?.repository);
    }
    const taken = { usable: usableBackups(current, source.history), latest: current.backups.at(-1) };
    const earlier = mine.findLast((contents) => contents !== current && contents.backups.length > 0);
    const targets = earlier && isOpen(earlier) && taken.usable.length === 0 ? [earlier, current] : [current];
    for (const target of targets) await this.sendHistory(destination, target);

    const usable: Backup[] = [];
    for (const contents of all.filter(({ backups }) => backups.length > 0)) {
      const ours = contents.repository.lineage === source.lineage;
      const history = ours
        ? source.history
        : await destination.history(contents, signal).catch((error: unknown) => this.skip(contents.repository, error));
      usable.push(...usableBackups(contents, history ?? []));
    }
    const opened = all.some(({ repository, systemId }) => repository.encrypted && systemId);
    const keySecret = opened ? destination.access.keySecret : undefined;
    return { all, usable, current: { ...current, ...taken }, targets, keySecret };
  }

  /** An old repository that cannot be read is left alone. The newest must open, or a wrong key would pass unnoticed. */
  private async readAll(destination: Destination, repositories: readonly Repository[]): Promise<Contents[]> {
    const all: Contents[] = [];
    for (const repository of repositories) {
      try {
        all.push(await destination.contents(repository, this.signal));
      } catch (error) {
        if (repository === repositories.at(-1)) throw error;
        this.skip(repository, error);
      }
    }
    return all;
  }

  private skip(repository: Repository, error: unknown): undefined {
    if (!(error instanceof StoreError) || !UNREADABLE.includes(error.reason)) throw error;
    this.source.skipped(repository, error);
    return undefined;
  }

  /** Always in a new folder, so it can meet nobody's stanza. */
  private async create(destination: Destination, { encrypted }: KeyPolicy, newest?: Repository): Promise<Contents> {
    const { source, signal } = this;
    const repository = nextRepository({ owner: source.owner, lineage: source.lineage, encrypted }, newest, Date.now());
    await destination.run([repository], [...source.server, '--io-timeout=15', 'stanza-create'], { signal });
    return destination.contents(repository, signal);
  }

  /** Newest first, so that a reader who counts up never ends on the placeholder of a timeline that was skipped. */
  private async sendHistory(destination: Destination, { repository, archiveId }: Contents): Promise<void> {
    if (this.withHistory.has(repository.name)) return;
    const newest = this.source.history.at(-1)?.timeline ?? 1;
    const stored = await destination.files(repository, `archive/${STANZA}/${archiveId}`, this.signal);
    for (const timeline of (await knownTimelines(this.source.walDir)).reverse()) {
      const name = `${hex8(timeline)}.history`;
      if (timeline <= newest && !stored.has(name)) await this.send(destination, repository, name);
    }
    this.withHistory.add(repository.name);
  }

  private async send(destination: Destination, repository: Repository, name: string): Promise<void> {
    const args = ['--io-timeout=10', 'archive-push', path.join(this.source.walDir, name)];
    try {
      await destination.run([repository], args, { signal: this.signal });
    } catch (error) {
      // In one lineage a name stands for one stretch of WAL. Two servers' copies may differ in their padding.
      if (!(error instanceof StoreError) || error.exitCode !== ALREADY_ARCHIVED) throw error;
    }
  }
}
