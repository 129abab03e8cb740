import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { Instance } from '../../postgres/instance';
import { type Log, sparingWarner, unwritten } from '../../runtime/log';
import { exposition, type Families } from '../../runtime/metrics';
import { backupMetrics, type BackupSource } from '../backup/metrics';
import { predictiveMetrics, type PredictiveSource } from '../predictive/metrics';
import { type Collected, Collector, collectorMetrics } from './collector';
import { apiServerMetrics, certificateMetrics, instanceMetrics } from './instance-metrics';
import { type AuditSource, commitMetrics, logMetrics } from './log-metrics';
import { activityMetrics, sizeMetrics } from './server-metrics';
import { volumeMetrics } from './volume-metrics';

const LIMIT_MS = 3000;
const REUSE_MS = 500;
const SIZES_REUSE_MS = 60_000;

type Collectors = Record<'volume' | 'certificates' | 'activity' | 'sizes', Collector>;

/** Answers scrapes from the agent's first moment, with whatever can be known. Nothing runs between scrapes. */
export class Metrics {
  backups: BackupSource | undefined;
  audit: AuditSource | undefined;
  lookout: PredictiveSource | undefined;
  private attached: { instance: Instance; collectors: Collectors } | undefined;

  constructor(
    private readonly report: () => InstanceReport,
    private readonly reachesApiServer: () => boolean,
    private readonly log: Log,
  ) {}

  attach(instance: Instance): void {
    const warn = sparingWarner(this.log);
    const collector = (name: string, read: (signal: AbortSignal) => Promise<Families>, reuseMs = REUSE_MS): Collector =>
      new Collector(read, { limitMs: LIMIT_MS, reuseMs }, (error) => warn(`Could not collect ${name}`, error));
    const certificates = (): Families => certificateMetrics(instance.configuration.credentials);
    const collectors = {
      volume: collector("the volume's metrics", () => volumeMetrics(instance, instance.configuration.config)),
      certificates: collector("the certificates' metrics", () => Promise.resolve().then(certificates)),
      activity: collector("PostgreSQL's metrics", (signal) =>
        activityMetrics(instance.newSession(), this.report().lagBytes, signal),
      ),
      sizes: collector("the databases' sizes", (signal) => sizeMetrics(instance.newSession(), signal), SIZES_REUSE_MS),
    };
    this.attached = { instance, collectors };
  }

  async scrape(): Promise<string> {
    const { instance, collectors } = this.attached ?? {};
    const { activity, sizes, ...always } = collectors ?? {};
    const asked = Object.entries(instance?.server.ready ? { ...always, activity, sizes } : always);
    const results = await Promise.all(
      asked.map(async ([name, each]): Promise<Collected> => ({ name, families: await each?.collect() })),
    );
    const { backup, source, audit } = instance?.configuration.config ?? {};
    return exposition({
      ...instanceMetrics(this.report(), source?.kind === 'standby'),
      ...apiServerMetrics(this.reachesApiServer()),
      ...collectorMetrics(results),
      ...(backup && this.backups && backupMetrics(backup, this.backups)),
      ...predictiveMetrics(this.lookout),
      ...commitMetrics(instance?.server.unconfirmedCommits),
      ...logMetrics(unwritten.lines, audit && this.audit),
    });
  }
}
