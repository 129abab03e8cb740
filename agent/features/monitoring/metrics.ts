import type { Instance } from '../../postgres/instance';
import { sparingWarner, unwritten } from '../../runtime/log';
import type { Families } from '../../runtime/metrics';
import type { PodContext } from '../../supervisor/feature';
import { type Collected, Collector, collectorMetrics } from './collector';
import { apiServerMetrics, certificateMetrics, commitMetrics, instanceMetrics, logMetrics } from './instance-metrics';
import { activityMetrics, sizeMetrics } from './server-metrics';
import { volumeMetrics } from './volume-metrics';

const LIMIT_MS = 3000;
const REUSE_MS = 500;
const SIZES_REUSE_MS = 60_000;

type Collectors = Record<'volume' | 'certificates' | 'activity' | 'sizes', Collector>;

/** Answers scrapes from the agent's first moment, with whatever can be known. Nothing runs between scrapes. */
export class Metrics {
  private collectors: Collectors | undefined;

  constructor(private readonly context: PodContext) {}

  private createCollectors(instance: Instance): Collectors {
    const warn = sparingWarner(this.context.log);
    const collector = (name: string, read: (signal: AbortSignal) => Promise<Families>, reuseMs = REUSE_MS): Collector =>
      new Collector(read, { limitMs: LIMIT_MS, reuseMs }, (error) => warn(`Could not collect ${name}`, error));
    const certificates = (): Families => certificateMetrics(instance.configuration.credentials);
    return {
      volume: collector("the volume's metrics", () =>
        volumeMetrics({ ...instance, volumes: instance.volumes.all }, instance.configuration.config),
      ),
      certificates: collector("the certificates' metrics", () => Promise.resolve().then(certificates)),
      activity: collector("PostgreSQL's metrics", (signal) =>
        activityMetrics(instance.newSession(), this.context.getReport().lagBytes, signal),
      ),
      sizes: collector("the databases' sizes", (signal) => sizeMetrics(instance.newSession(), signal), SIZES_REUSE_MS),
    };
  }

  async collect(): Promise<Families> {
    const instance = this.context.getInstance();
    const collectors = instance && (this.collectors ??= this.createCollectors(instance));
    const { activity, sizes, ...always } = collectors ?? {};
    const asked = Object.entries(instance?.server.ready ? { ...always, activity, sizes } : always);
    const results = await Promise.all(
      asked.map(async ([name, each]): Promise<Collected> => ({ name, families: await each?.collect() })),
    );
    return {
      ...instanceMetrics(this.context.getReport(), instance?.configuration.config.source?.kind === 'standby'),
      ...apiServerMetrics(this.context.isApiServerReachable()),
      ...collectorMetrics(results),
      ...commitMetrics(instance?.server.unconfirmedCommits),
      ...logMetrics(unwritten.lines),
    };
  }
}
