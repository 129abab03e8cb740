import type { Kind } from '../../lib/api/schema/kind';
import { closestNames } from '../../lib/api/schema/suggestions';
import type { Fault } from '../../lib/api/schema/validation';
import { KINDS } from '../../lib/api/v1/kinds';
import { groupOf, type Severity } from '../../lib/checks/declared';

/** What other operators and habit call our kinds. */
const FOREIGN_KINDS: Readonly<Record<string, readonly string[]>> = {
  PostgreSQLCluster: [
    ...['PostgresqlDatabase', 'PostgresDatabase', 'PostgresCluster', 'PostgreSQLInstance', 'PostgresInstance'],
    ...['PostgreSQL', 'Postgres', 'PGCluster', 'Cluster', 'Database', 'DatabaseCluster'],
  ],
  PostgreSQLBackup: ['PostgresBackup', 'PGBackup', 'Backup'],
  TenantNamespace: ['Tenant', 'Namespace', 'TeamNamespace'],
};

/** The groups of tutorials, which no real operator serves. */
const PLACEHOLDER_GROUP = /(^|\.)(example|company|mycompany)\.(com|org|io)$/;

export interface Recognition {
  /** The kind of ours that the object is, or was meant to be. */
  readonly kind?: Kind;
  readonly faults: readonly (Fault & { readonly severity: Severity })[];
}

/** Tells our objects from other people's, also where the `kind` or the `apiVersion` is wrong. */
export function recognize(object: Record<string, unknown>): Recognition {
  const [apiVersion = '', name = ''] = [object.apiVersion, object.kind].map((each) =>
    typeof each === 'string' ? each : undefined,
  );
  const exact = KINDS.find((each) => each.apiVersion === apiVersion && each.kind === name);
  if (exact) return { kind: exact, faults: [] };

  const group = apiVersion.includes('.') && !apiVersion.includes('/') ? apiVersion : groupOf({ apiVersion });
  const inOurGroup = KINDS.some((each) => closestNames(group, [each.group]).length > 0);
  const meant = kindMeantBy(name);
  const error = (field: string, problem: string, fix: string): Recognition['faults'][number] => {
    return { severity: 'error', field, value: object[field], problem, fix };
  };
  // A name such as Cluster or Namespace says nothing outside our groups.
  const telling = /postgres|^pg|tenantnamespace/i.test(name);
  if (meant && (inOurGroup || (telling && (!group.includes('.') || PLACEHOLDER_GROUP.test(group))))) {
    const faults = (['apiVersion', 'kind'] as const)
      .filter((field) => object[field] !== meant[field])
      .map((field) =>
        object[field] === undefined
          ? error(field, 'is required', `Set it to ${meant[field]}.`)
          : error(field, `is not a known ${field}`, `Did you mean ${meant[field]}?`),
      );
    return { kind: meant, faults };
  }
  if (!apiVersion || !name) {
    const fix = 'Every Kubernetes object has an apiVersion and a kind, as text. Mind their spelling.';
    return { faults: [error(apiVersion ? 'kind' : 'apiVersion', 'is required', fix)] };
  }
  const siblings = KINDS.filter((each) => each.group === group).map((each) => each.kind);
  if (siblings.length > 0) {
    const fix = `Use one of: ${[...new Set(siblings)].join(', ')}. For a kind of your own, pass its CRD too.`;
    return { faults: [error('kind', `is not a kind of ${group}`, fix)] };
  }
  if (!meant || !telling) return { faults: [] };
  const fix = `If it is meant for Howdah, write apiVersion: ${meant.apiVersion} and kind: ${meant.kind}.`;
  return { faults: [{ ...error('kind', "is another operator's, and is not checked", fix), severity: 'warning' }] };
}

function kindMeantBy(name: string): Kind | undefined {
  const namesOf = ({ kind, plural }: Kind): string[] => [kind, plural, ...(FOREIGN_KINDS[kind] ?? [])];
  const [closest = ''] = closestNames(name, KINDS.flatMap(namesOf));
  return KINDS.find((kind) => namesOf(kind).includes(closest));
}
