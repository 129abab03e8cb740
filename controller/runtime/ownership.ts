import { formatKey, type KubeObject, type ObjectKey, parseKey } from '../../kube/objects';
import { isApplyBy } from './drift';
import { ReconcileError } from './outcome';

export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';

/**
 * Holds `<Kind>/<namespace>/<name>` of a child's owner. Unlike an owner reference, the annotation causes no garbage
 * collection and holds no UID, so an owner that is deleted and created again finds its children.
 */
export const OWNER_ANNOTATION = 'platform.example.com/owner';

function formatOwnerAnnotation(owner: KubeObject): string {
  return `${owner.kind}/${formatKey(owner.metadata)}`;
}

/** Returns the key of the child's owner, if the owner is of this kind. */
export function findOwnerKey(child: KubeObject, kind: string): ObjectKey | undefined {
  const annotation = child.metadata.annotations?.[OWNER_ANNOTATION];
  return annotation?.startsWith(`${kind}/`) ? parseKey(annotation.slice(kind.length + 1)) : undefined;
}

export function withOwner<T extends KubeObject>(child: T, owner: KubeObject, managedBy: string, retain: boolean): T {
  const { apiVersion = '', kind = '' } = owner;
  const { name, namespace, uid = '' } = owner.metadata;
  // An owner in another namespace gets no owner reference, since the garbage collector would treat that owner as
  // deleted.
  const collected = !retain && (namespace === undefined || namespace === child.metadata.namespace);
  const metadata = {
    ...child.metadata,
    labels: { ...child.metadata.labels, [MANAGED_BY_LABEL]: managedBy },
    annotations: { ...child.metadata.annotations, [OWNER_ANNOTATION]: formatOwnerAnnotation(owner) },
    ownerReferences: collected ? [{ apiVersion, kind, name, uid, controller: true }] : undefined,
  };
  return { ...child, metadata };
}

/**
 * Whether a child belongs to this owner. A child whose owner annotation was removed is still recognised, by its owner
 * reference or by the fields that `fieldManager` has applied.
 */
export function belongsToOwner(child: KubeObject, owner: KubeObject, fieldManager: string): boolean {
  const { annotations, ownerReferences, managedFields = [] } = child.metadata;
  const controller = ownerReferences?.find((reference) => reference.controller);
  if (controller) return controller.kind === owner.kind && controller.name === owner.metadata.name;
  const annotation = annotations?.[OWNER_ANNOTATION];
  if (annotation !== undefined) return annotation === formatOwnerAnnotation(owner);
  return managedFields.some((entry) => isApplyBy(entry, fieldManager));
}

export function buildNameConflictError(existing: KubeObject, owner: KubeObject): ReconcileError {
  const controller = existing.metadata.ownerReferences?.find((reference) => reference.controller);
  const holder = controller
    ? `${controller.kind}/${controller.name}`
    : existing.metadata.annotations?.[OWNER_ANNOTATION];
  const whose = holder ? `belongs to ${holder}` : `was not created for this ${owner.kind}`;
  return new ReconcileError(
    'NameConflict',
    `${existing.kind} ${formatKey(existing.metadata)} exists and ${whose}, so it is left alone. ` +
      `Remove it, or give the ${owner.kind} another name.`,
  );
}
