import { timestamp } from '../../../kube/objects';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { ServerRecord } from '../../postgres/logs/record';
import { readIfPresent } from '../../runtime/files';

/** The files, for cgroup v2 and v1, that count how many of the container's processes the OOM killer has killed. */
const COUNTER_FILES = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'];

/** Notices when the kernel kills a single process and the container keeps running, which Kubernetes does not report. */
export class OomKillWatch {
  /** The latest kill. */
  report: PredictiveReport['killed'];
  private count: number | undefined;
  /** Whether the count rose at the previous check. The server may log the killed process only after that check. */
  private roseAtLastCheck = false;
  private killedProcess: string | undefined;

  constructor(private readonly counterFiles = COUNTER_FILES) {}

  /** Only records without a user are trusted. A client can log any text, but its records always name its user. */
  onLogRecord({ user, message }: ServerRecord): void {
    if (user === undefined)
      this.killedProcess = /^(.+ \(PID \d+\)) was terminated by signal 9\b/.exec(message)?.[1] ?? this.killedProcess;
  }

  async check(): Promise<void> {
    const { killedProcess, count: previousCount } = this;
    this.killedProcess = undefined;
    const texts = await Promise.all(this.counterFiles.map(readIfPresent));
    const [, count] = /^oom_kill (\d+)$/m.exec(texts.join('\n')) ?? [];
    this.count = count === undefined ? undefined : Number(count);
    const hasRisen = previousCount !== undefined && Number(count) > previousCount;
    if (hasRisen || killedProcess)
      this.report = { at: timestamp(), process: killedProcess, outOfMemory: hasRisen || this.roseAtLastCheck };
    this.roseAtLastCheck = hasRisen;
  }
}
