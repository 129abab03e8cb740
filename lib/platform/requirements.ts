/** The oldest Kubernetes whose CEL has all that the CRDs and the guards use. */
export const MIN_KUBERNETES = '1.31';

/** The oldest Argo CD that takes the newest commit when it retries a sync. */
export const MIN_ARGO_CD = '3.2';
