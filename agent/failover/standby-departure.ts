import { setTimeout as sleep } from 'node:timers/promises';
import { SERVICE_LAG_MS } from '../../lib/api/derive/pod-termination';
import type { InstanceReport } from '../../lib/api/wire/instance-report';

const POLL_MS = 50;

/**
 * Resolves when an instance whose pod is ending may stop. A standby serves on until every node has taken it out of the
 * read-only Service, or else new clients would be refused. A primary does not wait, since it has to hand over.
 */
export async function leaveReadOnlyService(report: () => Pick<InstanceReport, 'role' | 'ready'>): Promise<void> {
  const until = performance.now() + SERVICE_LAG_MS;
  const servesReads = (): boolean => report().role === 'standby' && report().ready;
  while (servesReads() && performance.now() < until) await sleep(POLL_MS);
}
