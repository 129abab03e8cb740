import { podShapingFields } from '../../../../lib/api/derive/changes';
import type { ResolvedClusterSpec } from '../../../../lib/api/v1/cluster/kind';
import { DATABASE_GROUP } from '../../../../lib/api/v1/names';
import { digest } from '../../../runtime/canonical';

const SHAPE_ANNOTATION = `${DATABASE_GROUP}/shape`;

function marks(spec: ResolvedClusterSpec): [field: string, mark: string][] {
  return Object.entries(podShapingFields(spec)).map(([field, value]) => [
    field,
    `${field}=${digest([value]).slice(0, 8)}`,
  ]);
}

/** Builds the pod annotation with a digest of each field that needs a new pod, whether or not the template shows it. */
export function shapeAnnotation(spec: ResolvedClusterSpec): Record<string, string> {
  return {
    [SHAPE_ANNOTATION]: marks(spec)
      .map(([, mark]) => mark)
      .join(' '),
  };
}

/** The fields that have changed since a pod with these annotations was made. */
export function reshapedFields(spec: ResolvedClusterSpec, annotations: Record<string, string> | undefined): string[] {
  const made = annotations?.[SHAPE_ANNOTATION]?.split(' ');
  return made ? marks(spec).flatMap(([field, mark]) => (made.includes(mark) ? [] : [field])) : [];
}
