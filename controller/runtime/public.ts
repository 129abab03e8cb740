// The exports of `howdah/runtime`, for writing a custom controller. The package ships them as one bundle.
export type { KubeClient } from '../../kube/client';
export { ApiError } from '../../kube/errors';
export type { KubeObject, ObjectKey, Resource } from '../../kube/objects';
export {
  clusterResource,
  ConfigMap,
  Deployment,
  Job,
  namespacedResource,
  PersistentVolumeClaim,
  Pod,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from '../../kube/resources';
export { digest } from './canonical';
export { nextConditions, reconciliationFailed } from './conditions';
export type { Manager } from './manager';
export { again, done, type Outcome, ReconcileError, retry, terminal } from './outcome';
export type { Reconciliation } from './reconciliation';
export { type ControllerProgram, runController } from './run-controller';
