import { inEachDatabase, RefusalError, type WithDatabase } from '../../postgres/sql/superuser-session';

// pg_upgrade creates every table as the superuser. PostgreSQL then evaluates the constant parts of generated columns,
// partition keys and child tables' checks, and checks constants against their domains. All of these can call a user's
// function. Indexes are safe, since they are created with their owner's rights.
const UNTRUSTED_FUNCTIONS = `
  with used as (
    select refclassid, refobjid from pg_depend
    where classid = 'pg_class'::regclass and objid in (select oid from pg_class where relkind in ('r', 'p', 'f'))
      or classid = 'pg_constraint'::regclass and objid in (select oid from pg_constraint where contype = 'c')
      or classid = 'pg_attrdef'::regclass and objid in (
        select d.oid from pg_attrdef d join pg_attribute on attrelid = adrelid and attnum = adnum where attgenerated <> '')
  )
  select p.oid::regprocedure::text as name
  from pg_proc p join pg_roles owner on owner.oid = proowner
  where not rolsuper and p.oid in (
    select refobjid from used where refclassid = 'pg_proc'::regclass
    union select oprcode::oid from used join pg_operator o on o.oid = refobjid where refclassid = 'pg_operator'::regclass)
  order by 1 limit 10`;

/** @throws Refusal if pg_upgrade could run, as the superuser, a function that an ordinary role has written. */
export async function refuseUntrustedFunctions(within: WithDatabase, signal: AbortSignal): Promise<void> {
  const found = await inEachDatabase(within, signal, async (session, database) =>
    (await session.query<{ name: string }>(UNTRUSTED_FUNCTIONS, signal)).map(({ name }) => `${name} in ${database}`),
  );
  if (found.flat().length === 0) return;
  throw new RefusalError(
    'pg_upgrade could run these functions as the superuser, since a generated column, a partition key or a check ' +
      `uses them: ${found.flat().slice(0, 10).join(', ')}. Read each and all that it calls, and then vouch for it as ` +
      'the superuser with ALTER FUNCTION ... SECURITY INVOKER and OWNER TO postgres. Undo both after the upgrade.',
  );
}
