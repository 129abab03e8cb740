export type { Cache, Index } from './cache';
export { digest } from './canonical';
export type { ChildOptions, Children } from './children';
export type { Concern, ConcernsReport, Failure } from './concerns';
export {
  type Condition,
  type ConditionState,
  nextConditions,
  type Observation,
  reconciliationFailed,
} from './conditions';
export type { Controller, ControllerDefinition } from './controller';
export type { Logger } from './log';
export { Manager, type ManagerOptions } from './manager';
export type { OptionalKind } from './optional-kind';
export { again, combineOutcomes, done, explainError, type Outcome, ReconcileError, retry, terminal } from './outcome';
export { MANAGED_BY_LABEL, OWNER_ANNOTATION, findOwnerKey } from './ownership';
export type { Reconciliation } from './reconciliation';
