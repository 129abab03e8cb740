import type { InstanceReport } from '../../lib/api/wire/instance-report';
import type { Log } from '../runtime/log';
import type { Progress } from '../runtime/progress';
import type { BlockedError } from '../store/errors';

/** Each changed report is a write to the API server, so progress is updated at most this often. */
const PROGRESS_INTERVAL_MS = 2000;

export type ActivityStatus = Pick<InstanceReport, 'state' | 'message' | 'stuck'>;

/** Tracks the progress of a long task, or the error that blocks it, for the instance's report. */
export class Activity {
  private latest: ActivityStatus | undefined;
  private shown: { status: ActivityStatus | undefined; at: number } = { status: undefined, at: 0 };

  constructor(private readonly log: Log) {}

  get status(): ActivityStatus | undefined {
    const { latest, shown } = this;
    const now = performance.now();
    if (latest?.state !== shown.status?.state || now - shown.at >= PROGRESS_INTERVAL_MS) {
      if (latest && latest.message !== shown.status?.message) this.log.info({ state: latest.state }, latest.message);
      this.shown = { status: latest, at: now };
    }
    return this.shown.status;
  }

  progress(state: string): Progress {
    return (message) => void (this.latest = { state, message, stuck: false });
  }

  blockedBy({ reason, message }: BlockedError): void {
    this.latest = { state: reason, message, stuck: true };
  }

  end(): void {
    this.latest = undefined;
  }
}
