export const DEFAULT_CLASS_ANNOTATION = 'storageclass.kubernetes.io/is-default-class';
const DEFAULT_ANNOTATIONS = [DEFAULT_CLASS_ANNOTATION, 'storageclass.beta.kubernetes.io/is-default-class'];

interface StorageClassFacts {
  readonly metadata: { name: string; creationTimestamp?: string; annotations?: Record<string, string> };
}

/**
 * Lists the storage classes that are marked as the default. The newest comes first, and ties are sorted by name, so the
 * first is the one that Kubernetes uses.
 */
export function findDefaultStorageClasses(classes: readonly StorageClassFacts[]): string[] {
  return classes
    .map(({ metadata }) => metadata)
    .filter(({ annotations }) => DEFAULT_ANNOTATIONS.some((mark) => annotations?.[mark] === 'true'))
    .sort((a, b) => (b.creationTimestamp ?? '').localeCompare(a.creationTimestamp ?? '') || (a.name < b.name ? -1 : 1))
    .map(({ name }) => name);
}
