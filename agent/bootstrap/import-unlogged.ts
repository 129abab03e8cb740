import { DatabaseError } from 'pg';
import type { Session } from '../postgres/sql/session';

/** The SQLSTATE that PostgreSQL returns when a logged table would refer to an unlogged one. */
const INVALID_TABLE_DEFINITION = '42P16';

// Tables of extensions are left alone, and a column's sequence changes together with its table.
const UNLOGGED_RELATIONS = `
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

const buildSetLogged = ({ name, kind }: Relation): string => `alter ${kind} ${name} set logged`;

/**
 * Makes unlogged tables and sequences logged, and returns the names of those that were changed and of those that could
 * not be. Standbys do not get the rows of an unlogged table, and every recovery empties it, which can happen as early
 * as the new cluster's first start.
 */
export async function makeLogged(
  session: Session,
  signal: AbortSignal,
): Promise<{ changed: string[]; remaining: string[] }> {
  const tryStatements = (statements: string[]): Promise<boolean> =>
    session.query(statements.join(';\n'), signal).then(
      () => true,
      (error: unknown) => {
        if (error instanceof DatabaseError && error.code === INVALID_TABLE_DEFINITION) return false;
        throw error;
      },
    );
  const all = await session.query<Relation>(UNLOGGED_RELATIONS, signal);
  const remaining = new Set(all);
  // A table can become logged only after the tables that it refers to, so this repeats until a round changes nothing.
  for (let before = Infinity; remaining.size < before;) {
    before = remaining.size;
    for (const relation of remaining) if (await tryStatements([buildSetLogged(relation)])) remaining.delete(relation);
  }
  if (remaining.size > 0) {
    // The remaining tables refer to each other. They change in one transaction, which drops and restores their foreign
    // keys.
    const values = [[...remaining].map(({ name }) => name)];
    const keys = await session.query<{ drop: string; add: string }>({ text: FOREIGN_KEYS, values }, signal);
    const together = [
      ...keys.map(({ drop }) => drop),
      ...[...remaining].map(buildSetLogged),
      ...keys.map(({ add }) => add),
    ];
    if (await tryStatements(together)) remaining.clear();
  }
  return {
    changed: all.filter((relation) => !remaining.has(relation)).map(({ name }) => name),
    remaining: [...remaining].map(({ name }) => name),
  };
}
