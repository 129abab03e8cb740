import { messageOf } from '../../../kube/errors';
import { pause } from '../../../kube/retry';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { FailoverRunner } from '../../failover/runner';
import type { Instance } from '../../postgres/instance';
import type { Events } from '../../runtime/events';
import { sparingWarner } from '../../runtime/log';
import { SpaceGuard } from '../storage/space-guard';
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
  /** There is none in a standby cluster. */
  host: Pick<FailoverRunner, 'command' | 'state'> | undefined;
  sources: { readonly restoringBytes: number | undefined } | undefined;
  readonly forecaster: Forecaster;
  readonly space: SpaceGuard;
  private readonly kills = new KillWatch();
  private readonly scrubber: Scrubber;
  private readonly warn: (message: string, error: unknown) => void;
  private published: Published = { outlook: {}, at: 0 };
  private sampled: { at: number; tookMs: number; position?: number } = { at: -Infinity, tookMs: 0 };
  private wake = new AbortController();
  private syncs: number[] = [];
  private refusedPages: Page[] = [];
  /** The damage for which this agent has begun a rebuild. */
  private rebuiltFor: string | undefined;

  private constructor(
    private readonly instance: Instance,
    private readonly pod: string,
    readonly evidence: Evidence,
    private readonly standing: () => InstanceReport,
    events: Pick<Events, 'record'>,
  ) {
    this.forecaster = new Forecaster(instance);
    const usage = { usedBytes: () => this.forecaster.disk?.usedBytes, recount: () => this.sampleDisk() };
    this.space = new SpaceGuard(instance, usage, (message) => events.record('SessionsEnded', `${pod} ${message}`));
    this.space.onChange(() => this.wake.abort());
    this.scrubber = new Scrubber(instance, pod, evidence);
    this.warn = sparingWarner(instance.log);
    instance.server.output.observer = (record) => {
      this.kills.hear(record);
      const sign = signIn(record);
      if (sign?.kind === 'io') evidence.noteIoError(sign.message);
      else if (sign && !evidence.has(sign.page))
        this.refusedPages = [...this.refusedPages, sign.page].slice(-MOST_PAGES);
    };
  }

  static async start(
    instance: Instance,
    pod: string,
    standing: () => InstanceReport,
    events: Pick<Events, 'record'>,
  ): Promise<StorageMonitor> {
    const lookout = new StorageMonitor(instance, pod, await Evidence.open(instance.dataDir), standing, events);
    await lookout.attempt('count kills', () => lookout.kills.check());
    void lookout.loop();
    void lookout.space.run();
    return lookout;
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

  private async loop(): Promise<never> {
    for (;;) {
      await pause(TICK_MS, this.wake.signal);
      this.wake = new AbortController();
      await this.attempt('review the evidence', () => this.review());
      await this.attempt('count kills', () => this.kills.check());
      await this.attempt('time a sync', () => this.timeSync());
      const { shortage } = this.space;
      await this.sample();
      const { role, ready } = this.standing();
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
      if (isIoError(error)) this.evidence.noteIoError(messageOf(error));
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
    const { position, ready } = this.standing();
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
      const whole = this.standing().state !== 'Upgrading' && (await this.instance.volume.dataVersion()) !== undefined;
      await this.forecaster.sampleDisk(whole, this.sources?.restoringBytes);
    });
  }

  private obey(): void {
    const { host, evidence, pod } = this;
    if (!host) return;
    const me = { ...this.standing(), pod, paused: host.state.settings.paused, damage: evidence.report.damage };
    const command = commandFor(this.instance.configuration.config.predictive, me);
    if (command?.kind === 'switchover') host.command(command);
    if (command?.kind !== 'rebuild' || this.rebuiltFor === me.damage?.since || !host.command(command).accepted) return;
    this.rebuiltFor = me.damage?.since;
    evidence.note({ rebuiltAt: new Date().toISOString() });
  }
}
