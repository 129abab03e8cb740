import { isDeepStrictEqual } from 'node:util';
import type { Service } from '../../../kube/resources';
import { clusterLabels } from '../../../lib/api/v1/names';
import { NO_POD, POD_NAME_LABEL, TERM_ANNOTATION } from '../../../lib/api/wire/instance';
import { type ClusterRecord, podOf } from '../../../lib/api/wire/record';

export interface Route {
  readonly selector: Record<string, string>;
  readonly term: number;
}

/** As a read-write Service is created: it selects no pod, at a term that every primary's is above. */
export function unrouted(cluster: string, { metadata, spec }: Service): Service {
  return {
    metadata: { ...metadata, annotations: { ...metadata.annotations, [TERM_ANNOTATION]: '0' } },
    spec: { ...spec, selector: { ...clusterLabels(cluster), [POD_NAME_LABEL]: NO_POD } },
  };
}

/**
 * How to mend the read-write Service, or `undefined` to leave it. Its pod is the primary's agent's to choose: a term
 * above the record's means that the agent knows more than we do.
 *
 * @param primaryReady A primary is recorded a moment before it admits clients, and keeps the Service empty until then.
 */
export function mendedRoute(
  cluster: string,
  service: Service,
  record: ClusterRecord | undefined,
  primaryReady = true,
): Route | undefined {
  const annotation = service.metadata.annotations?.[TERM_ANNOTATION] ?? '';
  const term = /^\d+$/.test(annotation) ? Number(annotation) : undefined;
  const selected = service.spec?.selector?.[POD_NAME_LABEL] ?? NO_POD;
  const opening = !primaryReady && selected === NO_POD && term === record?.primaryTerm;
  const known = record && record.primaryTerm >= (term ?? 0) && !opening ? record : undefined;
  const pod = !known ? selected : known.primary === null ? NO_POD : podOf(known.primary);
  const selector = { ...clusterLabels(cluster), [POD_NAME_LABEL]: pod };
  if (term !== undefined && isDeepStrictEqual({ ...service.spec?.selector }, selector)) return undefined;
  return { selector, term: known?.primaryTerm ?? term ?? 0 };
}
