import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryParseStored } from '../../lib/api/schema/stored-format';
import { type BootstrapStatus, bootstrapStatusSchema } from '../../lib/api/v1/cluster/sources';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { describeSource } from '../../lib/api/wire/sources';
import type { Instance } from '../postgres/instance';
import { createEmptyDatabase } from '../postgres/operations/initialize';
import { cancellable } from '../runtime/cancellable';
import { readIfPresent, writeDurably } from '../runtime/files';
import { Activity } from '../sources/activity';
import type { Sources } from '../sources/sources';
import { isoTime } from '../store/catalog';
import { BlockedError, toBlockedError } from '../store/errors';
import { chooseSource } from './existing-archive';
import { importServer, planImport } from './import';
import { planRestore, restoreArchive } from './restore';

/** Looking at a source is cheap. Copying it is not, so that is repeated ever more seldom. */
const LOOK_AGAIN_MS = 3000;
const COPY_AGAIN_MS = { first: 10_000, most: 30 * 60_000 };

type Result = Omit<BootstrapStatus, 'completedAt' | 'seconds'>;
/** The costly part, once all that can be checked before has been. */
type Job = () => Promise<Result | void>;

/** Makes the data of a cluster that has never served: empty, restored or imported, as the spec says at the time. */
export class Bootstrap {
  private readonly activity: Activity;
  private readonly resultFile: string;
  private result: BootstrapStatus | undefined;

  private constructor(
    private readonly instance: Instance,
    private readonly sources: Sources,
  ) {
    this.activity = new Activity(instance.log);
    this.resultFile = path.join(path.dirname(instance.dataDir), 'howdah', 'bootstrap.json');
  }

  static async open(instance: Instance, sources: Sources): Promise<Bootstrap> {
    const opened = new Bootstrap(instance, sources);
    const text = await readIfPresent(opened.resultFile);
    opened.result = tryParseStored("The volume's bootstrap.json", bootstrapStatusSchema, text);
    return opened;
  }

  get report(): Partial<InstanceReport> {
    return { ...this.activity.doing, bootstrap: this.result };
  }

  /** Tries until it has left a whole, stopped data directory. An edit of the source starts it over. */
  async create(cancelled: AbortSignal): Promise<void> {
    try {
      for (let made = false; !made;) {
        const asked = this.asked();
        made = await cancellable(
          cancelled,
          () => this.asked() !== asked,
          (signal) => this.persist(signal),
        );
        if (!made) cancelled.throwIfAborted();
      }
    } finally {
      this.activity.end();
      this.sources.close();
    }
  }

  /** Tries one source again and again. Resolves to false once the signal has aborted. */
  private async persist(signal: AbortSignal): Promise<boolean> {
    for (let copies = 0; !signal.aborted;) {
      let pauseMs = LOOK_AGAIN_MS;
      try {
        const job = await this.prepare(signal);
        pauseMs = Math.min(COPY_AGAIN_MS.most, COPY_AGAIN_MS.first * 2 ** copies++);
        await this.carryOut(job);
        return true;
      } catch (error) {
        if (!signal.aborted) await this.wait(toBlockedError(error, 'BootstrapFailed'), pauseMs, signal);
      }
    }
    return false;
  }

  private asked(): string {
    const { source, backup } = this.sources.config;
    return JSON.stringify([source, backup?.store, backup?.keySecret]);
  }

  private async wait(obstacle: BlockedError, pauseMs: number, signal: AbortSignal): Promise<void> {
    this.activity.blockedBy(obstacle);
    const [until, { secretChanges }] = [performance.now() + pauseMs, this.sources];
    while (!signal.aborted && performance.now() < until && this.sources.secretChanges === secretChanges) {
      await sleep(200);
    }
  }

  private async carryOut(job: Job): Promise<void> {
    const startedAt = Date.now();
    const result = await job();
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    const status = result ? { ...result, completedAt: isoTime(Date.now()), seconds } : undefined;
    await writeDurably(this.resultFile, JSON.stringify({ format: 1, ...status }));
    this.result = status;
  }

  private async prepare(signal: AbortSignal): Promise<Job> {
    const { instance, sources } = this;
    sources.restoringBytes = undefined;
    const asked = sources.config.source ?? { kind: 'empty', onExistingArchive: 'Wait' };
    if (asked.kind === 'standby') {
      throw new BlockedError('NoData', `No instance holds a copy of ${describeSource(asked.follows)} yet.`);
    }
    const source = await chooseSource(sources, asked, signal);
    switch (source.kind) {
      case 'restore': {
        const plan = await planRestore(sources, source, instance.configuration.major, signal);
        sources.restoringBytes = plan.backup.databaseBytes;
        return () => restoreArchive(instance, plan, this.activity.progress('Restoring'), signal);
      }
      case 'import': {
        const server = await sources.server(source.server);
        const plan = await planImport(server, source.databases, instance.configuration.major, signal);
        return async () => {
          const imported = await importServer(instance, server, plan, this.activity.progress('Importing'), signal);
          return { method: 'Import', source: server.address, ...imported };
        };
      }
      case 'unknown':
        throw new BlockedError('SourceNotFound', source.message);
      case 'empty':
        return () => createEmptyDatabase(instance, signal);
    }
  }
}
