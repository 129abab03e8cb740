import { compareRows } from '../../../agent/bootstrap/import-database';
import { buildRoleStatements, type SourceRole } from '../../../agent/bootstrap/import-roles';

function role(name: string, changes: Partial<SourceRole> = {}): SourceRole {
  const flags = { superuser: false, replication: false, createrole: false, createdb: false, bypassrls: false };
  const unset = { validUntil: null, password: null, comment: null, settings: null };
  return { name, ...flags, ...unset, inherit: true, login: true, connectionLimit: -1, ...changes };
}

const member = (role: string, member: string) => ({ role, member, admin: false, inherit: null, set: null });

test('no imported role can become the superuser, and the notes list the roles that lost rights', () => {
  const { statements, notes } = buildRoleStatements({
    roles: [role('boss', { superuser: true }), role('heir'), role('legacy', { password: 'md5abc' })],
    memberships: [member('postgres', 'heir'), member('pg_monitor', 'heir'), member('pg_read_all_stats', 'pg_monitor')],
    passwordsReadable: true,
  });
  expect(statements.join('\n')).not.toMatch(/superuser|replication|postgres/);
  expect(statements.filter((statement) => statement.startsWith('grant'))).toEqual(['grant "pg_monitor" to "heir"']);
  expect(notes).toEqual([
    expect.stringMatching(/lost their rights.*: boss, heir\.$/),
    expect.stringMatching(/MD5: legacy\.$/),
  ]);
});

test('a membership keeps the options that PostgreSQL 16 has', () => {
  const memberships = [{ ...member('a', 'b'), admin: true, inherit: false, set: true }];
  const { statements } = buildRoleStatements({ roles: [role('a'), role('b')], memberships, passwordsReadable: true });
  expect(statements.at(-1)).toBe('grant "a" to "b" with admin true, inherit false, set true');
});

test('a role that was granted twice is granted once, with the options of both', () => {
  const memberships = [
    { ...member('a', 'b'), admin: true, inherit: false, set: false },
    { ...member('a', 'b'), admin: false, inherit: true, set: false },
  ];
  const { statements } = buildRoleStatements({ roles: [role('a'), role('b')], memberships, passwordsReadable: true });
  expect(statements.filter((statement) => statement.startsWith('grant'))).toEqual([
    'grant "a" to "b" with admin true, inherit true, set false',
  ]);
});

test('a table that has fewer rows, is missing or is new is reported as a difference', () => {
  const counts = (rows: Record<string, string>) => new Map(Object.entries(rows));
  expect(
    compareRows(counts({ same: '1', short: '5', gone: '0' }), counts({ same: '1', short: '4', extra: '2' })),
  ).toEqual([
    'short: 5 rows there, 4 rows here',
    'gone: 0 rows there, no such table here',
    'extra: no such table there, 2 rows here',
  ]);
});
