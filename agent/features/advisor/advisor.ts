import { statfs } from 'node:fs/promises';
import { pause } from '../../../kube/retry';
import { ADVISE_REQUEST_ANNOTATION } from '../../../lib/api/wire/advisor';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import { getServingPrimary } from '../../../lib/api/wire/record';
import { findRecord } from '../../failover/protocol/record';
import { getLiveEndpoint } from '../../postgres/sql/superuser-session';
import type { FeatureHooks, MemberContext } from '../../supervisor/feature';
import type { AdvisorEvent } from './builder';
import { describeErrorSafely } from './errors';
import { runAnalyst } from './run-analyst';
import { type AdvisorDependencies, AdvisorSession } from './session';

const POLL_MS = 1000;

/**
 * Runs an `AdvisorSession` for each term and role. The primary recommends and builds indexes. A standby only reports
 * which indexes it has not scanned.
 */
export class Advisor implements FeatureHooks {
  private current: { readonly session: AdvisorSession; readonly signal: AbortSignal } | undefined;

  constructor(private readonly context: MemberContext) {}

  activeKey(): string | undefined {
    const { stored, role } = this.context.failover.state;
    const primary = this.isPrimary();
    const isServing = this.context.instance.server.ready && (primary || role.kind === 'following');
    return isServing ? [primary, findRecord(stored)?.term].join() : undefined;
  }

  report(): Partial<InstanceReport> {
    return { advisor: this.current?.signal.aborted ? undefined : this.current?.session.report() };
  }

  async run(signal: AbortSignal): Promise<void> {
    const session = new AdvisorSession(this.buildDependencies(), this.isPrimary(), signal);
    this.current = { session, signal };
    while (!signal.aborted) {
      await session.pass().catch((error: unknown) => {
        if (!signal.aborted) this.context.log.warn({ error: describeErrorSafely(error) }, 'The index advisor failed');
      });
      await pause(POLL_MS, signal);
    }
  }

  private isPrimary(): boolean {
    const { stored, role, me } = this.context.failover.state;
    const record = findRecord(stored);
    return role.kind === 'leading' && record !== undefined && getServingPrimary(record) === me.id;
  }

  private buildDependencies(): AdvisorDependencies {
    const { context } = this;
    const { instance } = context;
    return {
      server: getLiveEndpoint(instance),
      config: () => context.getConfig().advisor,
      request: () => context.getLeaseAnnotation(ADVISE_REQUEST_ANNOTATION),
      event: context.events.createRecorder<AdvisorEvent>(['IndexBuildFailed']),
      paused: () => context.failover.state.settings.paused,
      searchPath: () => String(instance.configuration.parameters.search_path),
      disk: async () => {
        const { bavail, blocks, bsize } = await statfs(instance.dataDir);
        // A volume may share a larger file system, whose size then says nothing about how much must stay free.
        const volumeBytes = Math.min(blocks * bsize, instance.configuration.config.storageBytes);
        return { freeBytes: bavail * bsize, volumeBytes };
      },
      analyse: runAnalyst,
    };
  }
}
