import { timestamp } from '../../../kube/objects';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { ServerRecord } from '../../postgres/logs/record';
import { readIfPresent } from '../../runtime/files';

/** Where a container sees how many of its processes the kernel has killed for memory, under cgroup v2 and v1. */
const COUNTER_FILES = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'];

/** Notices when the kernel kills one process and leaves the container running, of which Kubernetes says nothing. */
export class OomKillWatch {
  /** The latest kill. */
  report: PredictiveReport['killed'];
  private count: number | undefined;
  /** Whether the last check has found the count raised. The server may log its victim only after that check. */
  private roseAtLastCheck = false;
  private killedProcess: string | undefined;

  constructor(private readonly counterFiles = COUNTER_FILES) {}

  /** A client can log any text, but not without its user's name. */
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
