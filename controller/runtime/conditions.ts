import { timestamp } from '../../kube/objects';
import type { Failure } from './concerns';

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

/** The current state of a condition as a reconciler observes it, without `lastTransitionTime`. */
export interface Observation {
  readonly type: string;
  readonly status: boolean | Condition['status'];
  readonly reason: string;
  readonly message: string;
}

/** An observation whose type the caller adds. */
export type ConditionState = Omit<Observation, 'type'>;

const MAX_MESSAGE_LENGTH = 4096;

/**
 * Returns the conditions to store, which are exactly those observed. Each keeps its `lastTransitionTime` while its
 * status stays the same.
 */
export function nextConditions(
  previous: readonly { type: string; status: string; lastTransitionTime?: string }[] | undefined,
  observed: readonly Observation[],
  observedGeneration: number | undefined,
  now: Date = new Date(),
): Condition[] {
  return observed.map(({ type, status: given, reason, message }) => {
    const status = given === true ? 'True' : given === false ? 'False' : given;
    const unchanged = previous?.find((condition) => condition.type === type && condition.status === status);
    const lastTransitionTime = unchanged?.lastTransitionTime ?? timestamp(now);
    return {
      type,
      status,
      reason,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      lastTransitionTime,
      observedGeneration,
    };
  });
}

/** The `ReconciliationFailed` condition, with the first failure's reason and every failure's message. */
export function reconciliationFailed(failures: readonly Failure[]): Observation {
  const type = 'ReconciliationFailed';
  const [first] = failures;
  if (!first) return { type, status: false, reason: 'Reconciled', message: 'Nothing is failing.' };
  const message = failures.map((failure) => `${failure.concern}: ${failure.message}`).join('\n');
  return { type, status: true, reason: first.reason, message };
}
