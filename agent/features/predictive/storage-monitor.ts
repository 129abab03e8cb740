import { getErrorMessage } from '../../../kube/errors';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { Instance } from '../../postgres/instance';
import type { ServerRecord } from '../../postgres/logs/record';
import type { VolumeList } from '../../postgres/volume/volume-list';
import { Sleeper } from '../../runtime/cancellable';
import { sparingWarner } from '../../runtime/log';
import type { InstanceContext } from '../../supervisor/feature';
import { Evidence, MOST_PAGES } from './evidence';
import { Forecaster } from './forecaster';
import { KillWatch } from './kills';
import { commandFor } from './orders';
import { publish, type Published } from './outlook';
import { digestOf, type Page } from './pages';
import { Scrubber } from './scrubber';
import { isIoError, signIn } from './signs';
import { median } from './trend';

const TICK_MS = 5000;
/** While no WAL is written, only temporary files can fill the volume. */
const IDLE_SAMPLE_MS = 60_000;
/** Sampling takes at most this share of the time, however many files there are. */
const SAMPLING_SHARE = 0.05;
/** Five minutes of them. A checkpoint or a backup that slows the disk for less than half of that is not seen. */
const SYNC_SAMPLES = 60;

const CHECKSUMS_OFF = {
  reason: 'ChecksumsOff',
  message: 'Its data was made without checksums. To get them, import it into a new cluster.',
};

/** Watches one instance for what runs out and what fails, and carries out the controller's orders about that. */
export class StorageMonitor {
  readonly forecaster: Forecaster;
  readonly space: VolumeList;
  private readonly instance: Instance;
  private readonly kills = new KillWatch();
  private readonly scrubber: Scrubber;
  private readonly warn: (message: string, error: unknown) => void;
  private published: Published = { outlook: {}, at: 0 };
  private sampled: { at: number; tookMs: number; position?: number } = { at: -Infinity, tookMs: 0 };
  private readonly sleeper = new Sleeper();
  private syncs: number[] = [];
  private refusedPages: Page[] = [];
  /** The damage for which this agent has begun a rebuild. */
  private rebuiltFor: string | undefined;

  private constructor(
    private readonly context: InstanceContext,
    readonly evidence: Evidence,
  ) {
    const { instance, environment } = context;
    this.instance = instance;
    this.space = instance.volumes;
    this.forecaster = new Forecaster(instance);
    this.scrubber = new Scrubber(instance, environment.pod, evidence);
    this.warn = sparingWarner(instance.log);
  }

  static async open(context: InstanceContext): Promise<StorageMonitor> {
    const monitor = new StorageMonitor(context, await Evidence.open(context.instance.dataDir));
    await monitor.attempt('count kills', () => monitor.kills.check());
    return monitor;
  }

  wake(): void {
    this.sleeper.wake();
  }

  onLogRecord(record: ServerRecord): void {
    this.kills.hear(record);
    const sign = signIn(record);
    if (sign?.kind === 'io') this.evidence.noteIoError(sign.message);
    else if (sign && !this.evidence.has(sign.page))
      this.refusedPages = [...this.refusedPages, sign.page].slice(-MOST_PAGES);
  }

  get report(): PredictiveReport {
    const off = this.forecaster.server?.checksums === false;
    const outlook = { ...this.published.outlook, killed: this.kills.report };
    return { ...outlook, ...this.evidence.report, ...this.scrubber.report, ...(off && { unchecked: CHECKSUMS_OFF }) };
  }

  /** The median of the last minutes, once there are enough of them. */
  get syncMs(): number | undefined {
    return this.syncs.length >= SYNC_SAMPLES / 2 ? median(this.syncs) : undefined;
  }

  async run(signal: AbortSignal): Promise<void> {
    try {
      await this.loop(signal);
    } finally {
      this.scrubber.tend(false);
    }
  }

  private async loop(signal: AbortSignal): Promise<void> {
    while (await this.sleeper.sleep(TICK_MS, signal)) {
      await this.attempt('review the evidence', () => this.review());
      await this.attempt('count kills', () => this.kills.check());
      await this.attempt('time a sync', () => this.timeSync());
      const { shortage } = this.space;
      await this.sample();
      const { role, ready } = this.context.getReport();
      const { disk, wraparound } = this.forecaster.outlook;
      const measured = { disk, shortage, wraparound: role === 'primary' ? wraparound : undefined, syncMs: this.syncMs };
      this.published = publish(this.published, measured, Date.now());
      this.scrubber.tend(ready && this.forecaster.server?.checksums === true);
      this.obey();
      await this.attempt('save the evidence', () => this.evidence.save());
    }
  }

  private async attempt(what: string, chore: () => Promise<void>): Promise<void> {
    try {
      await chore();
    } catch (error) {
      if (isIoError(error)) this.evidence.noteIoError(getErrorMessage(error));
      this.warn(`Could not ${what}`, error);
    }
  }

  private async review(): Promise<void> {
    await this.evidence.review();
    for (const page of this.refusedPages.splice(0)) {
      const digest = await digestOf(this.instance.dataDir, page);
      if (digest !== undefined) this.evidence.addPage({ ...page, digest, proven: false });
    }
  }

  private async timeSync(): Promise<void> {
    const startedAt = performance.now();
    await this.instance.volume.probe();
    this.syncs = [...this.syncs, performance.now() - startedAt].slice(-SYNC_SAMPLES);
  }

  private async sample(): Promise<void> {
    const { instance, forecaster, sampled } = this;
    const { position, ready } = this.context.getReport();
    const at = performance.now();
    const resized = forecaster.outlook.disk?.claimedBytes !== instance.configuration.config.storageBytes;
    const short = this.space.shortage !== undefined;
    const idle = ready && forecaster.server !== undefined && position === sampled.position && !resized && !short;
    // A shortage is reported with the usage of that moment, however slow the last measurement was.
    const news = this.space.shortage !== this.published.outlook.shortage;
    if (!news && at - sampled.at < Math.max(idle ? IDLE_SAMPLE_MS : 0, sampled.tookMs / SAMPLING_SHARE)) return;
    if (ready && instance.server.ready) await this.attempt('read the ages of IDs', () => forecaster.sampleServer());
    const diskAt = performance.now();
    await this.sampleDisk();
    this.sampled = { at, tookMs: performance.now() - diskAt, position };
  }

  private sampleDisk(): Promise<void> {
    return this.attempt('measure the volume', async () => {
      const whole =
        this.context.getReport().state !== 'Upgrading' && (await this.instance.volume.dataVersion()) !== undefined;
      await this.forecaster.sampleDisk(whole, this.context.getRestoringBytes());
    });
  }

  private obey(): void {
    const { evidence } = this;
    const { pod } = this.context.environment;
    const failover = this.context.getFailover();
    if (!failover) return;
    const me = {
      ...this.context.getReport(),
      pod,
      paused: failover.state.settings.paused,
      damage: evidence.report.damage,
    };
    const command = commandFor(this.instance.configuration.config.predictive, me);
    if (command?.kind === 'switchover') failover.command(command);
    if (command?.kind !== 'rebuild' || this.rebuiltFor === me.damage?.since || !failover.command(command).accepted)
      return;
    this.rebuiltFor = me.damage?.since;
    evidence.note({ rebuiltAt: new Date().toISOString() });
  }
}
