import type { InstanceReport } from '../../lib/api/wire/instance-report';
import type { Log } from '../runtime/log';
import type { Progress } from '../runtime/progress';
import type { BlockedError } from '../store/errors';

/** A report is a write to the API server, so progress is shown no more often. */
const PROGRESS_INTERVAL_MS = 2000;

export type Doing = Pick<InstanceReport, 'state' | 'message' | 'stuck'>;

/** What long work is doing, or what holds it up. */
export class Activity {
  private latest: Doing | undefined;
  private shown: { doing: Doing | undefined; at: number } = { doing: undefined, at: 0 };

  constructor(private readonly log: Log) {}

  get doing(): Doing | undefined {
    const [{ latest, shown }, now] = [this, performance.now()];
    if (latest?.state !== shown.doing?.state || now - shown.at >= PROGRESS_INTERVAL_MS) {
      if (latest && latest.message !== shown.doing?.message) this.log.info({ state: latest.state }, latest.message);
      this.shown = { doing: latest, at: now };
    }
    return this.shown.doing;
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
