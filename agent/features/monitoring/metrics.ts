import type { Instance } from '../../postgres/instance';
import { createThrottledWarn, droppedLog } from '../../runtime/log';
import type { MetricFamilies } from '../../runtime/metrics';
import type { PodContext } from '../../supervisor/feature';
import { buildCollectorMetrics, Collector, type CollectorResult } from './collector';
import {
  buildApiServerMetrics,
  buildCertificateMetrics,
  buildCommitMetrics,
  buildInstanceMetrics,
  buildLogMetrics,
} from './instance-metrics';
import { readActivityMetrics, readSizeMetrics } from './server-metrics';
import { readVolumeMetrics } from './volume-metrics';

const TIMEOUT_MS = 3000;
const REUSE_MS = 500;
const SIZES_REUSE_MS = 60_000;

type Collectors = Record<'volume' | 'certificates' | 'activity' | 'sizes', Collector>;

/** Answers scrapes from the moment the agent starts, with whatever is known by then. Nothing runs between scrapes. */
export class MetricsScraper {
  private collectors: Collectors | undefined;

  constructor(private readonly context: PodContext) {}

  private createCollectors(instance: Instance): Collectors {
    const warn = createThrottledWarn(this.context.log);
    const createCollector = (
      name: string,
      read: (signal: AbortSignal) => Promise<MetricFamilies>,
      reuseMs = REUSE_MS,
    ): Collector =>
      new Collector(read, { limitMs: TIMEOUT_MS, reuseMs }, (error) => warn(`Could not collect ${name}`, error));
    const certificates = (): MetricFamilies => buildCertificateMetrics(instance.configuration.credentials);
    return {
      volume: createCollector("the volume's metrics", () =>
        readVolumeMetrics({ ...instance, volumes: instance.volumes.all }, instance.configuration.config),
      ),
      certificates: createCollector("the certificates' metrics", () => Promise.resolve().then(certificates)),
      activity: createCollector("PostgreSQL's metrics", (signal) =>
        readActivityMetrics(instance.createSession(), this.context.getReport().lagBytes, signal),
      ),
      sizes: createCollector(
        "the databases' sizes",
        (signal) => readSizeMetrics(instance.createSession(), signal),
        SIZES_REUSE_MS,
      ),
    };
  }

  async collect(): Promise<MetricFamilies> {
    const instance = this.context.getInstance();
    const collectors = instance && (this.collectors ??= this.createCollectors(instance));
    const { activity, sizes, ...withoutServer } = collectors ?? {};
    const active = Object.entries(instance?.server.ready ? { ...withoutServer, activity, sizes } : withoutServer);
    const results = await Promise.all(
      active.map(async ([name, each]): Promise<CollectorResult> => ({ name, families: await each?.collect() })),
    );
    return {
      ...buildInstanceMetrics(this.context.getReport(), instance?.configuration.config.source?.kind === 'standby'),
      ...buildApiServerMetrics(this.context.isApiServerReachable()),
      ...buildCollectorMetrics(results),
      ...buildCommitMetrics(instance?.server.unconfirmedCommits),
      ...buildLogMetrics(droppedLog.lines),
    };
  }
}
