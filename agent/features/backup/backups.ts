import path from 'node:path';
import { pause } from '../../../kube/retry';
import type { BackupConfig, BackupReport } from '../../../lib/api/wire/backup';
import { getServingPrimary } from '../../../lib/api/wire/record';
import type { State } from '../../failover/protocol/state';
import { recordOf } from '../../failover/protocol/view';
import { senderName } from '../../failover/protocol/wal';
import { SUPERUSER } from '../../postgres/config/settings';
import { newestHistory } from '../../postgres/wal/timelines';
import { withTimeout } from '../../runtime/cancellable';
import { sparingWarner } from '../../runtime/log';
import { Destination } from '../../store/destination';
import { fingerprint } from '../../store/repository';
import { SecretWatch } from '../../store/secret-watch';
import type { MemberContext } from '../../supervisor/feature';
import { Archive } from './archive';
import type { ArchiveContext, BackupEvent, Tally } from './archive-context';
import { Archiver } from './archiver';
import { BackupRunner } from './backup-runner';
import { factsOf } from './facts';
import { releaseArchivedWal } from './standby-wal';
import { heldPosition } from './wal-queue';

const POLL_MS = 250;
const RELEASE_MS = 5000;

interface ArchiveSession {
  readonly context: ArchiveContext;
  readonly archiver: Archiver;
  readonly runner: BackupRunner;
}

/** Archives and backs up while this member is the recorded primary, and otherwise keeps the WAL that is not archived. */
export class Backups {
  readonly tally: Tally = { segments: 0, archiveFailures: 0, backupFailures: 0 };
  private readonly secrets: SecretWatch;
  private session: ArchiveSession | undefined;
  private config: BackupConfig | undefined;
  private releasedAt = -Infinity;

  constructor(private readonly deps: MemberContext) {
    this.secrets = new SecretWatch(deps.inputs);
    this.secrets.onChange(() => this.session?.archiver.lookAgain());
  }

  activeKey(): string {
    const config = this.deps.getConfig().backup;
    if (!config) return 'off';
    const { stored, duty, me } = this.deps.failover.state;
    const record = recordOf(stored);
    if (duty.kind !== 'leading' || !record || getServingPrimary(record) !== me.id) return 'standby';
    return [record.term, stored?.uid, config.owner, config.store.destination, config.store.endpoint].join(' ');
  }

  async run(signal: AbortSignal): Promise<void> {
    const key = this.activeKey();
    const config = this.deps.getConfig().backup;
    this.adopt(config);
    if (!config) return;
    if (key === 'standby') return this.poll(key, signal);
    const failed = new AbortController();
    const either = AbortSignal.any([signal, failed.signal]);
    const session = await this.openSession(config, this.deps.failover.state, either);
    const { archiver, runner } = session;
    this.session = session;
    this.deps.archiving.register(
      { backUpNow: (cause, cancel) => runner.demand(cause, cancel), archiveAll: () => archiver.reach(Date.now()) },
      either,
    );
    const loops = [archiver.run(), runner.run(), this.poll(key, either)];
    try {
      await Promise.all(loops);
    } finally {
      failed.abort();
      await Promise.allSettled(loops);
    }
  }

  report(): BackupReport | undefined {
    if (!this.session || this.session.context.signal.aborted) return undefined;
    const { context, archiver, runner } = this.session;
    const [config, view] = [context.config(), context.archive.view];
    return {
      destination: config.store.destination,
      archiving: archiver.verdict,
      backupFailure: runner.verdict,
      facts: view && { ...factsOf(view, config.schedule, archiver.reached), running: runner.running },
      requests: runner.requests,
    };
  }

  private async poll(key: string, signal: AbortSignal): Promise<void> {
    const warn = sparingWarner(this.deps.log);
    while (!signal.aborted) {
      // A session that is about to be aborted must not see the next destination, whose contents it has not checked.
      if (this.activeKey() === key) this.adopt(this.deps.getConfig().backup);
      await this.releaseWalIfDue(signal).catch((error: unknown) => {
        if (!signal.aborted) warn('Could not look after the WAL archive', error);
      });
      await pause(POLL_MS, signal);
    }
  }

  private async releaseWalIfDue(signal: AbortSignal): Promise<void> {
    const { stored, duty } = this.deps.failover.state;
    const record = recordOf(stored);
    if (!record || duty.kind !== 'following' || performance.now() - this.releasedAt < RELEASE_MS) return;
    this.releasedAt = performance.now();
    await withTimeout(signal, RELEASE_MS, (limit) => releaseArchivedWal(this.deps.instance, record, limit));
  }

  private adopt(config: BackupConfig | undefined): void {
    const before = this.config;
    if (config === before) return;
    this.config = config;
    const named = (one?: BackupConfig): string[] => (one ? [one.store.credentialsSecret, one.keySecret] : []);
    this.secrets.forget(named(before).filter((name) => !named(config).includes(name)));
    const access = (one?: BackupConfig): string =>
      JSON.stringify([one?.store, one?.keySecret, one?.encrypted, one?.keyRotationMs]);
    if (access(before) !== access(config)) this.session?.archiver.lookAgain();
  }

  private async openSession(first: BackupConfig, { stored }: State, signal: AbortSignal): Promise<ArchiveSession> {
    const { deps, tally, secrets } = this;
    const { instance, log } = deps;
    const event = deps.events.createRecorder<BackupEvent>(['BackupFailed', 'DamagedPages', 'WalGap']);
    const { dataDir, walDir, segmentBytes, server, configuration } = instance;
    const { socketDir } = configuration.placement;
    const history = await newestHistory(walDir);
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
          event('BackupKeyRotated', `Backups go on with a new key, in ${name}. The saved Secret stays good.`);
        },
      },
      signal,
    );
    const context: ArchiveContext = {
      instance,
      archive,
      tally,
      log,
      config,
      line: { history, segmentBytes },
      signal,
      positions: () => positionsOf(deps.failover.state, recordOf(stored)?.term),
      event,
    };
    const archiver = new Archiver(context);
    const runner = new BackupRunner(context, archiver);
    return { context, archiver, runner };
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
