import {
  type ClusterRecord,
  getMemberPod,
  isLostRecord,
  type LeaseContent,
  type Member,
  parsePodOrdinal,
} from '../../../lib/api/wire/record';
import type { Effect, EventReason, Operation, StopMode } from './io';
import { reviseRecord } from './lineage';
import type { Message } from './messages';
import type { Explanation, State } from './state';
import { FAILURE_MEMORY_MS, getEffectiveTimeout, type Timing, buildTiming } from './timing';

/** One step in the making. `state` is a shallow copy: rules assign its fields, and never change what those hold. */
export class StepContext {
  readonly state: State;
  readonly effects: Effect[] = [];
  wakeAt = Number.POSITIVE_INFINITY;

  constructor(
    previous: State,
    readonly now: number,
  ) {
    this.state = { ...previous };
  }

  get timing(): Timing {
    return buildTiming({ failoverTimeoutMs: getEffectiveTimeout(this.state) });
  }

  get id(): string {
    return this.state.me.id;
  }

  /** Whether that time has come. If not, the host is asked for a tick then. */
  isDue(time: number): boolean {
    if (this.now >= time) return true;
    this.wakeAt = Math.min(this.wakeAt, time);
    return false;
  }

  /** Starts an attempt, unless one is in flight or has just failed. Rules ask again on every step until it shows. */
  write(content: LeaseContent, opensTerm = false): boolean {
    const { stored, write } = this.state;
    if (!stored || (write && (write.retryAt === null || !this.isDue(write.retryAt)))) return false;
    const timeout = isLostRecord(content) ? undefined : content.failoverTimeoutMs;
    this.state.write = {
      firstSentAt: write?.firstSentAt ?? this.now,
      retryAt: null,
      opensTerm: opensTerm || (write?.opensTerm ?? false),
      timeout: Math.min(timeout ?? Infinity, write?.timeout ?? Infinity),
    };
    this.effects.push({ kind: 'write', basis: stored, content });
    return true;
  }

  amendRecord(record: ClusterRecord, changes: Partial<ClusterRecord>): boolean {
    const opensTerm = changes.term !== undefined;
    return this.write(reviseRecord(record, changes, this.id), opensTerm);
  }

  openTerm(record: ClusterRecord, changes: Partial<ClusterRecord> = {}): boolean {
    const successor = record.forced ? null : record.successor;
    return this.amendRecord(record, { term: record.term + 1, candidate: null, forced: false, successor, ...changes });
  }

  /** Whether the volume's copy has all that matters of the record. Nothing that changes WAL starts before it has. */
  hasSaved(record: ClusterRecord): boolean {
    return this.state.isCopyCurrent && this.state.copy?.revision === record.revision;
  }

  operate(operation: Operation): void {
    const id = ++this.state.lastOperationId;
    this.state.operation = { id, kind: operation.kind };
    this.effects.push({ kind: 'operate', id, operation });
  }

  /** Gives up the present duty. The halt follows in this same step. */
  requestHalt(stop: StopMode): void {
    this.state.duty = { kind: 'halting', stop };
    // Whatever is under way is cancelled by the halt, and its outcome no longer counts.
    this.state.operation = null;
  }

  recordFailure(what: string, error: string): void {
    const { failure } = this.state;
    const count = failure && this.now - failure.at < FAILURE_MEMORY_MS ? failure.count + 1 : 1;
    this.state.failure = { count, at: this.now, what, error };
  }

  getOtherMembers(record: Pick<ClusterRecord, 'members'>): Member[] {
    return record.members.filter((member) => member.id !== this.id);
  }

  send(to: readonly Member[], body: Message['body']): void {
    const { stored } = this.state;
    if (!stored) return;
    const message: Message = { format: 1, from: this.id, stored, body };
    for (const { address } of to) this.effects.push({ kind: 'send', address, message });
  }

  probeEvery(interval: number): void {
    if (this.state.probing || !this.isDue(this.state.probeSentAt + interval)) return;
    this.state.probing = true;
    this.state.probeSentAt = this.now;
    this.effects.push({ kind: 'probe' });
  }

  recordEvent(reason: EventReason, message: string): void {
    this.effects.push({ kind: 'event', reason, message });
  }

  explain(state: string, message: string, more: Partial<Explanation> = {}): void {
    this.state.explanation = { role: 'none', ready: false, stuck: false, state, message, ...more };
  }

  /** Puts a run of failures in the place of the explanation, unless the instance has streamed since. */
  explainFailure(): void {
    const { failure, streamedAt } = this.state;
    if (!failure || failure.count < 2 || this.now - failure.at >= FAILURE_MEMORY_MS || streamedAt > failure.at) return;
    this.explain('Failing', `Failed repeatedly to ${failure.what}, and will try again: ${failure.error}`, {
      stuck: true,
    });
  }

  /** Whether that member is being scaled away. */
  isLeaving(member: string): boolean {
    return parsePodOrdinal(getMemberPod(member)) >= this.state.settings.instances;
  }

  /** Whether that member is there only for as long as the load is. It leads when no other can. */
  isAutoscaled(member: string): boolean {
    return parsePodOrdinal(getMemberPod(member)) >= (this.state.settings.declaredInstances ?? Infinity);
  }

  isDraining(member: string): boolean {
    return this.state.settings.draining.includes(getMemberPod(member));
  }

  /** Whether a member other than the primary may take over without being asked to. */
  get canFailOver(): boolean {
    return this.state.settings.autoFailover && !this.state.settings.paused;
  }
}

export function formatPodList(members: readonly string[]): string {
  return members.map(getMemberPod).join(', ');
}
