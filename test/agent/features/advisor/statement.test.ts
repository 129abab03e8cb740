import { loadModule } from 'libpg-query';
import { parseStatement } from '../../../../agent/features/advisor/statement';

beforeAll(() => loadModule());

test.each([
  ['select $3, $7, $3;', 'select $1 , $2 , $1'],
  ['select interval $1 day, my.kind $2', 'select cast ( $1 as interval ) , cast ( $2 as my . kind )'],
  [
    'select a at time zone $1, time without time zone $2',
    'select a at time zone $1 , cast ( $2 as time without time zone )',
  ],
  ['select (select $1 limit $2) limit $3 offset $4', 'select ( select $1 limit $2 ) limit 8 offset $3'],
  ['select é from t where a in ($1 /*, ... */) limit $2', 'select é from t where a in ( $1 ) limit 8'],
  ['PREPARE p (int) AS select $1 as a', 'select $1 as a'],
])('%s is prepared as %s', (text, sql) => {
  expect(parseStatement(text, 7.2)?.sql).toBe(sql);
});

test.each(['select 1; delete from t', 'select from from', "select 'open", '<insufficient privilege>', ''])(
  '"%s" is rejected',
  (text) => expect(parseStatement(text, 1)).toBeUndefined(),
);

test.each(['explain analyze delete from t', 'select 1 into t', 'call p()', 'do $$ begin end $$', 'copy t from stdin'])(
  '"%s" is never planned',
  (text) => expect(parseStatement(text, 1)).toEqual(expect.not.objectContaining({ sql: expect.anything() })),
);

test.each<[string, object[]]>([
  ['copy s.t from stdin', [{ schema: 's', table: 't' }]],
  ['copy t to stdout', []],
  ['delete from t', []],
  [
    'with c as (insert into t values ($1)) update u set a = $2, b = $3',
    [{ table: 't' }, { table: 'u', columns: ['a', 'b'] }],
  ],
])('finds the tables that %s writes to', (text, writes) => {
  expect(parseStatement(text, 1)?.writes).toEqual(writes);
});

test('the displayed text has no literal of any kind and no comment, and is truncated', () => {
  const text = `select /* a */ 'b', e'c', U&'d', $x$e$x$, $$$$, 1, 2.5, b'1', x'f', '' -- g\n from "T" where a >= $1::int`;
  expect(parseStatement(text, 1)?.displayText).toBe('select ?, ?, ?, ?, ?, ?, ?, ?, ?, ? from "T" where a >= $1::int');
  expect(parseStatement(`select ${'a, '.repeat(500)} b`, 1)?.displayText).toHaveLength(163);
});
