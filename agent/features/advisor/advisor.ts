import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AdvisorReport } from '../../../lib/api/wire/advisor';
import { servingPrimary } from '../../../lib/api/wire/record';
import type { State } from '../../failover/protocol/state';
import { recordOf } from '../../failover/protocol/view';
import type { Instance } from '../../postgres/instance';
import { liveServer } from '../../postgres/superuser-session';
import { describeFault } from './faults';
import { runAnalyst } from './run-analyst';
import { type AdvisorDependencies, AdvisorSession } from './session';

export interface AdvisorSurroundings extends Pick<AdvisorDependencies, 'config' | 'request' | 'event'> {
  readonly instance: Instance;
  state(): State;
}

const POLL_MS = 1000;

/** Advises while this instance is the primary. As a standby, it only tells which indexes it has not scanned. */
export class Advisor {
  private current: { readonly key: string; readonly tenure: AdvisorSession; readonly end: AbortController } | undefined;
  private busy = false;

  constructor(private readonly deps: AdvisorSurroundings) {}

  report(): AdvisorReport | undefined {
    return this.current?.tenure.report();
  }

  async run(): Promise<never> {
    for (;;) {
      this.step();
      await sleep(POLL_MS);
    }
  }

  /** It does not wait for the work, which may take hours and must end when the role does. */
  private step(): void {
    const { instance } = this.deps;
    const { stored, duty, me } = this.deps.state();
    const record = recordOf(stored);
    const primary = duty.kind === 'leading' && record !== undefined && servingPrimary(record) === me.id;
    const serves = instance.server.ready && (primary || duty.kind === 'following');
    const key = serves ? [primary, record?.term].join() : '';
    if (this.current && this.current.key !== key) {
      this.current.end.abort();
      this.current = undefined;
    }
    if (this.busy || !serves) return;
    const { tenure, end } = (this.current ??= this.begin(key, primary));
    this.busy = true;
    void tenure
      .pass()
      .catch((error: unknown) => {
        if (!end.signal.aborted) instance.log.warn({ error: describeFault(error) }, 'The index advisor failed');
      })
      .finally(() => (this.busy = false));
  }

  private begin(key: string, primary: boolean): NonNullable<Advisor['current']> {
    const { deps } = this;
    const { instance } = deps;
    const end = new AbortController();
    const surroundings: AdvisorDependencies = {
      ...deps,
      server: liveServer(instance),
      paused: () => deps.state().settings.paused,
      searchPath: () => String(instance.configuration.parameters.search_path),
      disk: async () => {
        const { bavail, blocks, bsize } = await statfs(instance.dataDir);
        // A volume may share its file system, whose size then says nothing of the reserve that is needed.
        const volumeBytes = Math.min(blocks * bsize, instance.configuration.config.storageBytes);
        return { freeBytes: bavail * bsize, volumeBytes };
      },
      analyse: runAnalyst,
    };
    return { key, end, tenure: new AdvisorSession(surroundings, primary, end.signal) };
  }
}
