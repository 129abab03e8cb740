import { escapeIdentifier as quoted } from 'pg';
import { EXTENSION_SCHEMA } from '../../../lib/api/v1/cluster/access-names';
import type { Session } from './session';
import { RefusalError, refuseUnsafeEventTriggers } from './superuser-session';

const INSTALLED_QUERY = `
  select nspname as schema, rolsuper as "bySuperuser"
  from pg_extension join pg_namespace n on n.oid = extnamespace join pg_roles r on r.oid = extowner where extname = $1`;

const AVAILABLE_QUERY = `
  select v.schema, coalesce(v.requires::text[], '{}') as requires
  from pg_available_extensions e join pg_available_extension_versions v on v.name = e.name and version = default_version
  where e.name = $1`;

const SCHEMA_QUERY = `
  with superusers as (select oid from pg_roles where rolsuper)
  select nspowner in (table superusers)
    and not exists (select from aclexplode(nspacl) where privilege_type = 'CREATE' and grantee not in (table superusers))
    and not exists (select from pg_proc where pronamespace = n.oid and proowner not in (table superusers))
    and not exists (select from pg_operator where oprnamespace = n.oid and oprowner not in (table superusers))
    and not exists (select from pg_type where typnamespace = n.oid and typowner not in (table superusers)) as guarded
  from pg_namespace n where nspname = $1`;

// Trusted extensions are left out. Their scripts are written to be safe for any role that may create objects in a
// database.
const UPDATE_SCHEMAS_QUERY = `
  select nspname as schema from pg_available_extensions e
  join pg_available_extension_versions v on v.name = e.name and version = default_version
  join pg_extension on extname = e.name or extname = any(v.requires) join pg_namespace n on n.oid = extnamespace
  where e.name = $1 and not v.trusted`;

interface InstalledExtension {
  readonly schema: string;
  readonly bySuperuser: boolean;
}

/**
 * Creates an extension, after the extensions that it requires. Its script runs as the superuser, and looks names up in
 * its own schema and in theirs. Another role's function in those schemas could be called in place of the intended
 * function, so only superusers may be able to write to them.
 */
export async function ensureExtension(
  session: Session,
  name: string,
  signal: AbortSignal,
  neededBy: readonly string[] = [],
): Promise<InstalledExtension> {
  const [installed] = await session.query<InstalledExtension>({ text: INSTALLED_QUERY, values: [name] }, signal);
  if (installed) return installed;
  const [available] = await session.query<{ schema: string | null; requires: string[] }>(
    { text: AVAILABLE_QUERY, values: [name] },
    signal,
  );
  if (!available || neededBy.includes(name)) {
    throw new RefusalError(
      `The image has no extension ${name}. Correct the name, or set spec.image to one that has it.`,
    );
  }
  for (const required of available.requires) {
    const { schema, bySuperuser } = await ensureExtension(session, required, signal, [...neededBy, name]);
    if (!bySuperuser || !(await isSuperuserOnlySchema(session, schema, signal))) {
      throw new RefusalError(
        `It needs ${required}, which another role could change, in the schema ${schema}. ` +
          `Drop ${required}, and Howdah creates it where that is safe.`,
      );
    }
  }
  const schema = available.schema ?? EXTENSION_SCHEMA;
  const guarded = await isSuperuserOnlySchema(session, schema, signal);
  if (guarded === false) {
    throw new RefusalError(`Its schema ${schema} is not the superuser's alone. Rename that schema, or drop it.`);
  }
  // There is no "if not exists", so that the transaction fails if another role has created the schema since the check.
  const create = guarded ? '' : `create schema ${quoted(schema)}; grant usage on schema ${quoted(schema)} to public;`;
  await session.query(`${create} create extension ${quoted(name)} schema ${quoted(schema)}`, signal);
  return { schema, bySuperuser: true };
}

/** Runs an extension's update script, with the same checks as for its creation. This needs PostgreSQL 13 or later. */
export async function updateExtension(session: Session, name: string, signal: AbortSignal): Promise<void> {
  await refuseUnsafeEventTriggers(session, signal);
  for (const { schema } of await session.query<{ schema: string }>(
    { text: UPDATE_SCHEMAS_QUERY, values: [name] },
    signal,
  )) {
    if (await isSuperuserOnlySchema(session, schema, signal)) continue;
    throw new RefusalError(
      `Another role could have put code in the schema ${schema}. Check that, and update it yourself.`,
    );
  }
  await session.query(`alter extension ${quoted(name)} update`, signal);
}

/** Whether only superusers can put code in the schema. Returns undefined if there is no such schema. */
async function isSuperuserOnlySchema(
  session: Session,
  schema: string,
  signal: AbortSignal,
): Promise<boolean | undefined> {
  const [row] = await session.query<{ guarded: boolean }>({ text: SCHEMA_QUERY, values: [schema] }, signal);
  return row?.guarded;
}
