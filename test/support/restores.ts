import type { Database, Route } from './database';

/**
 * Commits the IDs from `from` to `to` into the table `orders`. Returns a time just after the commit, as PostgreSQL
 * prints it.
 */
export async function addOrders(db: Database, from: number, to: number): Promise<string> {
  await db.query(
    `create table if not exists orders (id int primary key); insert into orders select generate_series(${from}, ${to})`,
  );
  return (await db.query('select clock_timestamp()::text as now'))[0].now;
}

export async function readOrderIds(db: Database, route?: Route): Promise<number[]> {
  return (await db.query('select id from orders order by id', route)).map(({ id }) => id);
}

/** Returns the numbers from 1 to `count`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1);

export const ENCRYPTED = { security: { encryption: { enabled: true } } };
