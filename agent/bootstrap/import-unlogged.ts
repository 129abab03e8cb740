import { DatabaseError } from 'pg';
import type { Session } from '../postgres/sql/session';

/** What PostgreSQL answers when a logged table would refer to an unlogged one. */
const INVALID_TABLE_DEFINITION = '42P16';

// An extension's tables are its own business, and a column's sequence changes with its table.
const UNLOGGED = `
  select format('%I.%I', nspname, relname) as name, case relkind when 'S' then 'sequence' else 'table' end as kind
  from pg_class c join pg_namespace n on n.oid = relnamespace
  where relpersistence = 'u' and relkind in ('r', 'S') and not exists (
    select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid
      and (deptype = 'e' or relkind = 'S' and deptype in ('a', 'i')))
  order by 1`;

const FOREIGN_KEYS = `
  select format('alter table %s drop constraint %I', conrelid::regclass, conname) as drop,
    format('alter table %1$s add constraint %2$I %3$s; comment on constraint %2$I on %1$s is %4$L',
      conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint')) as add
  from pg_constraint
  where contype = 'f' and conparentid = 0 and conrelid = any($1::regclass[]) and confrelid = any($1::regclass[])`;

interface Relation {
  readonly name: string;
  readonly kind: string;
}

const setLogged = ({ name, kind }: Relation): string => `alter ${kind} ${name} set logged`;

/**
 * No standby gets the rows of an unlogged table, and every recovery empties it, as the one that opens a new cluster may.
 * So an import makes such tables and sequences ordinary ones. Returns the names of those that it has changed, and of
 * those that it could not.
 */
export async function makeLogged(
  session: Session,
  signal: AbortSignal,
): Promise<{ changed: string[]; left: string[] }> {
  const attempt = (statements: string[]): Promise<boolean> =>
    session.query(statements.join(';\n'), signal).then(
      () => true,
      (error: unknown) => {
        if (error instanceof DatabaseError && error.code === INVALID_TABLE_DEFINITION) return false;
        throw error;
      },
    );
  const all = await session.query<Relation>(UNLOGGED, signal);
  const left = new Set(all);
  // A table can change only after those that it refers to.
  for (let before = Infinity; left.size < before;) {
    before = left.size;
    for (const relation of left) if (await attempt([setLogged(relation)])) left.delete(relation);
  }
  if (left.size > 0) {
    // These refer to each other, so they change together, with their foreign keys taken off meanwhile.
    const values = [[...left].map(({ name }) => name)];
    const keys = await session.query<{ drop: string; add: string }>({ text: FOREIGN_KEYS, values }, signal);
    const together = [...keys.map(({ drop }) => drop), ...[...left].map(setLogged), ...keys.map(({ add }) => add)];
    if (await attempt(together)) left.clear();
  }
  return {
    changed: all.filter((relation) => !left.has(relation)).map(({ name }) => name),
    left: [...left].map(({ name }) => name),
  };
}
