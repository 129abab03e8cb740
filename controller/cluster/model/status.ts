import { type Condition, findCondition } from '../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../lib/api/v1/cluster/kind';

/** Something that the spec asks for, and that has not happened yet. */
interface PendingChange {
  readonly reason: string;
  readonly message: string;
}

export interface ChangeFindings {
  /** A change that waits for a person, or for the maintenance window. */
  readonly pending?: PendingChange;
  /** A change that is being applied. */
  readonly underWay?: PendingChange;
}

export interface StatusEvent {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  /** The event's place among the events of one status change, lowest first. Events with no order come last. */
  readonly order?: number;
}

export function withOrder(order: number, events: readonly StatusEvent[]): StatusEvent[] {
  return events.map((event) => ({ ...event, order }));
}

/** The condition of this type, if it has just become true (`on`) or has just stopped being true. */
export function findChangedCondition(
  before: ClusterStatus | undefined,
  after: ClusterStatus,
  type: string,
  on: boolean,
): Condition | undefined {
  const condition = findCondition(after.conditions, type);
  const wasOn = findCondition(before?.conditions, type)?.status === 'True';
  return wasOn !== on && (condition?.status === 'True') === on ? condition : undefined;
}

/** An event with the condition's message, or no event if there is no condition. */
export function buildConditionEvent(
  type: StatusEvent['type'],
  reason: string,
  condition: Condition | undefined,
): StatusEvent[] {
  return condition ? [{ type, reason, message: condition.message }] : [];
}

/** An event for `ReconciliationFailed`, if that condition has just taken this reason. */
export function buildFailureEvent(
  before: ClusterStatus | undefined,
  after: ClusterStatus,
  reason: string,
): StatusEvent[] {
  const earlier = findCondition(before?.conditions, 'ReconciliationFailed');
  const current = findCondition(after.conditions, 'ReconciliationFailed');
  return current?.reason === reason && earlier?.reason !== reason
    ? buildConditionEvent('Warning', reason, current)
    : [];
}
