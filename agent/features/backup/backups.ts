import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BackupConfig, BackupReport } from '../../../lib/api/wire/backup';
import { servingPrimary } from '../../../lib/api/wire/record';
import type { State } from '../../failover/protocol/state';
import { recordOf } from '../../failover/protocol/view';
import { senderName } from '../../failover/protocol/wal';
import type { Instance } from '../../postgres/instance';
import { SUPERUSER } from '../../postgres/settings';
import { newestHistory } from '../../postgres/timelines';
import { type Log, sparingWarner } from '../../runtime/log';
import { Destination } from '../../store/destination';
import { fingerprint } from '../../store/repository';
import type { SecretWatch } from '../../store/secret-watch';
import { Archive } from './archive';
import type { ArchiveContext, BackupEvent, Tally } from './archive-context';
import { Archiver } from './archiver';
import { BackupRunner } from './backup-runner';
import { factsOf } from './facts';
import { releaseArchivedWal } from './standby-wal';
import { heldPosition } from './wal-queue';

const POLL_MS = 250;
/** For a cluster with no backups. Waking up is most of what an idle agent costs. */
const IDLE_POLL_MS = 1000;
const RELEASE_MS = 5000;

export interface BackupSurroundings {
  readonly instance: Instance;
  readonly secrets: SecretWatch;
  readonly log: Log;
  state(): State;
  config(): BackupConfig | undefined;
  event(reason: BackupEvent, message: string): void;
}

interface Tenure {
  readonly key: string;
  readonly end: AbortController;
  readonly context: ArchiveContext;
  readonly archiver: Archiver;
  readonly runner: BackupRunner;
  readonly ended: Promise<unknown>;
}

/** Archives and backs up while this member is the recorded primary, and otherwise keeps the WAL that is not archived. */
export class Backups {
  readonly tally: Tally = { segments: 0, archiveFailures: 0, backupFailures: 0 };
  private tenure: Tenure | undefined;
  private config: BackupConfig | undefined;
  private releasedAt = -Infinity;

  constructor(private readonly deps: BackupSurroundings) {
    deps.secrets.onChange(() => this.tenure?.archiver.lookAgain());
  }

  async run(): Promise<never> {
    const warn = sparingWarner(this.deps.log);
    for (;;) {
      await this.pass().catch((error: unknown) => warn('Could not look after the WAL archive', error));
      await sleep(this.config ? POLL_MS : IDLE_POLL_MS);
    }
  }

  report(): BackupReport | undefined {
    if (!this.tenure) return undefined;
    const { context, archiver, runner } = this.tenure;
    const [config, view] = [context.config(), context.archive.view];
    return {
      destination: config.store.destination,
      archiving: archiver.verdict,
      backupFailure: runner.verdict,
      facts: view && { ...factsOf(view, config.schedule, archiver.reached), running: runner.running },
      requests: runner.requests,
    };
  }

  /** Takes a backup out of turn, incremental if it can be. */
  async backUpNow(cause: string, signal: AbortSignal): Promise<void> {
    await this.inOffice().runner.demand(cause, signal);
  }

  /** Resolves once a restore can reach every commit so far. */
  async archiveAll(): Promise<void> {
    await this.inOffice().archiver.reach(Date.now());
  }

  private inOffice(): Tenure {
    if (!this.tenure) throw new Error('This instance does not archive yet.');
    return this.tenure;
  }

  private async pass(): Promise<void> {
    const { deps } = this;
    const [config, state] = [deps.config(), deps.state()];
    const record = recordOf(state.stored);
    const leads = state.duty.kind === 'leading' && record && servingPrimary(record) === state.me.id;
    const { destination, endpoint } = config?.store ?? {};
    const key = config && leads ? [record.term, state.stored?.uid, config.owner, destination, endpoint].join(' ') : '';
    if (this.tenure && this.tenure.key !== key) {
      const { end, ended } = this.tenure;
      this.tenure = undefined;
      end.abort();
      await ended;
    }
    this.adopt(config);
    if (config && key) this.tenure ??= await this.takeOffice(key, config, state);

    if (!config || !record || state.duty.kind !== 'following') return;
    if (performance.now() - this.releasedAt < RELEASE_MS) return;
    this.releasedAt = performance.now();
    await releaseArchivedWal(deps.instance, record, AbortSignal.timeout(RELEASE_MS));
  }

  private adopt(config: BackupConfig | undefined): void {
    const before = this.config;
    if (config === before) return;
    this.config = config;
    const named = (one?: BackupConfig): string[] => (one ? [one.store.credentialsSecret, one.keySecret] : []);
    this.deps.secrets.forget(named(before).filter((name) => !named(config).includes(name)));
    const access = (one?: BackupConfig): string =>
      JSON.stringify([one?.store, one?.keySecret, one?.encrypted, one?.keyRotationMs]);
    if (access(before) !== access(config)) this.tenure?.archiver.lookAgain();
  }

  private async takeOffice(key: string, first: BackupConfig, { stored }: State): Promise<Tenure> {
    const { deps, tally } = this;
    const { instance, secrets, log } = deps;
    const { dataDir, walDir, segmentBytes, server, configuration } = instance;
    const { socketDir } = configuration.placement;
    const [history, end] = [await newestHistory(walDir), new AbortController()];
    const config = (): BackupConfig => this.config ?? first;
    const { systemId, formerSystemIds } = recordOf(stored) ?? {};
    const archive = new Archive(
      {
        owner: fingerprint(first.owner),
        // An upgrade begins new WAL under the same Lease.
        lineage: fingerprint([stored?.uid ?? '', ...(formerSystemIds?.length ? [systemId] : [])].join(' ')),
        systemId: systemId ?? '',
        formerSystemIds,
        history,
        walDir,
        server: [
          `--pg1-path=${dataDir}`,
          `--pg1-socket-path=${socketDir}`,
          `--pg1-port=${server.port}`,
          `--pg1-user=${SUPERUSER}`,
        ],
        destination: async () =>
          new Destination(await secrets.access(config().store, config().keySecret), path.join(socketDir, 'backup')),
        keyPolicy: config,
        skipped: ({ name }, { message }) => log.warn({ repository: name }, `Its backups do not count. ${message}`),
        began: ({ name, encrypted }, previous) => {
          if (!encrypted || !previous) return log.info({ repository: name }, 'Began a repository');
          deps.event('BackupKeyRotated', `Backups go on with a new key, in ${name}. The saved Secret stays good.`);
        },
      },
      end.signal,
    );
    const context: ArchiveContext = {
      instance,
      archive,
      tally,
      log,
      config,
      line: { history, segmentBytes },
      signal: end.signal,
      positions: () => positionsOf(deps.state(), recordOf(stored)?.term),
      event: (reason, message) => deps.event(reason, message),
    };
    const archiver = new Archiver(context);
    const runner = new BackupRunner(context, archiver);
    return { key, end, context, archiver, runner, ended: Promise.all([archiver.run(), runner.run()]) };
  }
}

/** Nothing is held once the term is over, or while the server does not answer. */
function positionsOf(
  { stored, probe, duty }: State,
  term: number | undefined,
): ReturnType<ArchiveContext['positions']> {
  const record = recordOf(stored);
  if (!record || record.term !== term || duty.kind !== 'leading') return { own: 0, held: 0 };
  if (probe.kind !== 'primary') return { own: 0, held: 0 };
  const flushedBy = (id: string): number =>
    probe.senders.find(({ name }) => name === senderName(id, record.term))?.flushed ?? 0;
  return { own: probe.position, held: heldPosition(probe.position, record.quorum, flushedBy) };
}
