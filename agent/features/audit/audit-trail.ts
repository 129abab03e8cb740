import { setTimeout as sleep } from 'node:timers/promises';
import type { AuditConfig, AuditReport } from '../../../lib/api/wire/audit';
import type { Instance } from '../../postgres/instance';
import type { ServerRecord } from '../../postgres/logs/record';
import type { Environment } from '../../runtime/environment';
import { createUnfilteredLog, type Log } from '../../runtime/log';
import { type AuditRecord, divertAuditRecord } from './audit-record';
import { describeAudit, getAuditMethod } from './parameters';
import { SyslogSender } from './syslog';

/**
 * The reported count of dropped records is refreshed only this often. The report is an annotation, so each change costs
 * a write to the API server.
 */
const DROPS_REFRESH_MS = 30_000;
const FLUSH_MS = 1000;

/**
 * Delivers audit records to syslog or to standard output. A record that syslog does not take goes to standard output,
 * and is counted.
 */
export class AuditTrail {
  readonly tally = { records: 0, dropped: 0 };
  private enabled = false;
  private sender: SyslogSender | undefined;
  private reported = { dropped: 0, at: -Infinity };
  private readonly log: Log;

  constructor(
    private readonly instance: Instance,
    private readonly environment: Environment,
    log: Log,
  ) {
    this.log = createUnfilteredLog(log);
  }

  get delivering(): boolean {
    return this.sender?.error === undefined;
  }

  configure(config: AuditConfig | undefined): void {
    this.enabled = config !== undefined;
    const address = config?.syslogAddress;
    if (address === this.sender?.address) return;
    const unsent = this.sender?.close() ?? [];
    const hostname = `${this.environment.pod}.${this.environment.namespace}`;
    const onDrop = (message: string): void => this.drop(message);
    this.sender = address === undefined ? undefined : new SyslogSender(address, { hostname, onDrop });
    for (const message of unsent) {
      if (this.sender) this.sender.send(message);
      else this.drop(message);
    }
  }

  report(): AuditReport | undefined {
    const { configuration } = this.instance;
    // Nothing is recorded until the server's configuration files have the audit settings.
    if (!configuration.config.audit || !this.enabled) return undefined;
    const now = performance.now();
    if (this.tally.dropped !== this.reported.dropped && now - this.reported.at >= DROPS_REFRESH_MS) {
      this.reported = { dropped: this.tally.dropped, at: now };
    }
    const description = describeAudit(configuration);
    return { ...description, error: this.sender?.error, dropped: this.reported.dropped };
  }

  intercept(record: ServerRecord): boolean {
    const method = getAuditMethod(this.instance.configuration.loadedLibraries);
    return divertAuditRecord(record, method, this.enabled ? (audited) => this.record(audited) : undefined);
  }

  async close(): Promise<void> {
    const giveUpAt = performance.now() + FLUSH_MS;
    while (this.sender && !this.sender.idle && this.delivering && performance.now() < giveUpAt) await sleep(20);
    this.configure({});
  }

  private record(record: AuditRecord): void {
    const { namespace, cluster, pod } = this.environment;
    // A gap in the sequence numbers shows that a record was lost after the network had accepted it.
    const numbered = { namespace, cluster, pod, sequence: ++this.tally.records, ...record };
    if (this.sender) this.sender.send(JSON.stringify({ recorded_at: new Date().toISOString(), ...numbered }));
    else this.log.info({ logger: 'audit', ...numbered }, record.event);
  }

  private drop(message: string): void {
    this.tally.dropped += 1;
    const record = JSON.parse(message) as AuditRecord;
    this.log.warn({ logger: 'audit', ...record, undelivered: true }, record.event);
  }
}
