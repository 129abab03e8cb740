import { valueAt } from '../../lib/api/schema/field-path';
import type { Kind } from '../../lib/api/schema/kind';
import { manifestSchemaOf } from '../../lib/api/schema/manifest';
import { isRecord } from '../../lib/api/schema/openapi';
import { describeFault, type Fault, findFaults, preview } from '../../lib/api/schema/validation';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { isReservedNamespace } from '../../lib/api/v1/tenant/names';
import type { Severity } from '../../lib/checks';
import type { Finding, Written } from '../manifests/read';
import { describeScalar } from '../manifests/scalars';

/** What the API server or the controller would refuse in an object that is meant to be of this kind. */
export function faultsOf(kind: Kind, object: Record<string, unknown>): Fault[] {
  const { metadata } = object;
  // The API server adds five characters.
  const generated = isRecord(metadata) && !metadata.name && typeof metadata.generateName === 'string';
  const faults = findFaults(manifestSchemaOf(kind), {
    ...object,
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    ...(generated && { metadata: { ...metadata, name: `${String(metadata.generateName)}xxxxx` } }),
  });
  const name = valueAt(object, ['metadata', 'name']);
  if (kind !== tenantKind || typeof name !== 'string' || !isReservedNamespace(name)) return faults;
  const problem = 'is a namespace of Kubernetes, Argo CD or the platform';
  return [...faults, { field: 'metadata.name', value: name, problem, fix: 'Give the tenant another name.' }];
}

/** Puts a fault where its field is written. */
export function locate(fault: Fault, severity: Severity, written: Written): Finding {
  const { field } = fault;
  return { ...written.placeOf(field), severity, field, message: explainQuotes(fault, written) ?? describeFault(fault) };
}

/** The value alone would mislead: nobody who wrote 14.10 knows what to do about 14.1. */
function explainQuotes({ field, value, fix }: Fault, written: Written): string | undefined {
  const bare = written.bareText(field);
  if (bare === undefined) return undefined;
  const inCurlyQuotes = /^[“”„‘’](.*)[“”‘’]$/.exec(bare)?.[1];
  if (inCurlyQuotes !== undefined) {
    return `${field} = ${preview(bare)}: has curly quotes, which are read as part of the text. Write ${preview(inCurlyQuotes)}.`;
  }
  if (!fix.startsWith('Put it in quotes.')) return undefined;
  if (typeof value !== 'number' && typeof value !== 'boolean') return undefined;
  return `${field} = ${bare}: has no quotes, so it is read as ${describeScalar(value)}. Write "${bare}".`;
}
