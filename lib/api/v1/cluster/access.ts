import { z } from 'zod';
import { dnsLabel, integer, labels, objectName, optional, section, text } from '../../schema/fields';
import { avoids, type Rule, withRules } from '../../schema/rules';
import { APP_DATABASE, APP_ROLE, MAX_ROLE_NAME_LENGTH } from './access-names';

/**
 * The schema of a database's or a role's name. Line breaks are refused because pg_upgrade and pg_dumpall refuse them.
 * Characters outside ASCII are refused because PostgreSQL limits names in bytes.
 */
function sqlName(maxLength: number): z.ZodString {
  return text(/^[!-~]([ -~]*[!-~])?$/, maxLength, {
    problem: 'must be printable ASCII on one line, with no space at either end',
    fix: 'Write it like order_history.',
  });
}

export const databaseName = withRules(sqlName(63), {
  ...avoids(/^(postgres|template0|template1|pgbouncer)$/),
  problem: 'is reserved for PostgreSQL or PgBouncer',
  fix: 'Choose another name.',
});

export const roleName = withRules(sqlName(MAX_ROLE_NAME_LENGTH), {
  ...avoids(/^(postgres|public|none|pgbouncer|pg_.*|howdah.*|.*\.alt)$/),
  problem: 'is reserved for PostgreSQL, PgBouncer or Howdah',
  fix: 'Choose a name that does not start with pg_ or howdah, and does not end in .alt.',
});

const extensionName = withRules(
  text(/^[a-z0-9][a-z0-9_-]*$/, 63, { problem: 'is not the name of an extension', fix: 'Write it like pg_trgm.' }),
  {
    ...avoids(/^(adminpack|dblink|file_fdw|postgres_fdw|plsh|plr|(.*_)?pl(python[23]?|perl|tcl)u)$/),
    problem: "would reach the server's files, programs or network, which only the superuser may",
    fix: 'Remove it.',
  },
);

const database = z.strictObject({
  name: databaseName.describe('The name of the database. List `app` to give it extensions.'),
  owner: optional(
    roleName,
    'The role that owns it: `app`, or one of `roles`.',
    'app for a new database, while one that exists keeps its owner',
  ),
  extensions: z
    .array(extensionName)
    .max(32)
    .default([])
    .describe('The extensions to create in its schema `extensions`. One that is taken off the list stays.'),
});

const grant = z.strictObject({
  database: databaseName.describe('`app`, or one of `databases`.'),
  access: z
    .enum(['ReadOnly', 'ReadWrite'])
    .describe('Whether it reads, or also changes, the rows of all tables there, present and future.'),
});

const role = z.strictObject({
  name: roleName.describe('The name of the role. Its Secret is `<cluster>-<name>`, with "-" for "_".'),
  grants: z.array(grant).max(16).default([]).describe('What it may do in databases that it does not own.'),
  connectionLimit: optional(
    integer(1, 262143, 'Use a number such as 20, or leave it out.'),
    'How many connections each of its logins may hold on one instance.',
    'no limit',
  ),
  passwordSecret: optional(
    z.strictObject({
      name: objectName.describe('The name of the Secret, in the namespace of the cluster.'),
      key: text(/^[-._A-Za-z0-9]+$/, 253, { problem: 'is not a key of a Secret', fix: 'Write it like password.' })
        .default('password')
        .describe('The key that holds the password.'),
    }),
    'A Secret that something else maintains. Its password is followed, and never rotated.',
    'a generated password',
  ),
});

const client = z.strictObject({
  namespace: dnsLabel.describe('The tenant to let in. Its `network.allowTo` must name the namespace of the cluster.'),
  podSelector: section(
    z.strictObject({ matchLabels: labels.default({}).describe('The labels that a pod must have.') }),
    'Which of its pods may connect. With no labels, all may.',
  ),
  role: roleName.default(APP_ROLE).describe('The role whose Secret it gets, as `<namespace>.<cluster>-<role>`.'),
});

const databases = withRules(z.array(database).max(64), {
  holds: (self) => new Set(self.map(({ name }) => name)).size === self.length,
  cel: 'self.all(a, self.exists_one(b, a.name == b.name))',
  problem: 'must not name a database twice',
  fix: 'Merge the two entries.',
});

const roles = withRules(z.array(role).max(64), {
  holds: (self) => new Set(self.map(({ name }) => name.replaceAll('_', '-'))).size === self.length,
  cel: "self.all(a, self.exists_one(b, a.name.replace('_', '-') == b.name.replace('_', '-')))",
  problem: 'must not name a role twice, where "_" counts as "-" since each name yields a Secret',
  fix: 'Merge the two entries, or rename one.',
});

/** The fields of a PostgreSQLCluster that say who may use it. */
export const accessFields = {
  databases: databases.default([]).describe('Databases beside `app`. One that is taken off the list keeps its data.'),
  roles: roles
    .default([])
    .describe('Roles beside `app`, each with a Secret. One that is taken off the list loses only its login.'),
  clients: z.array(client).max(32).default([]).describe('Other tenants that may connect, each as one role.'),
};

export type DatabaseSpec = z.output<typeof database>;
export type RoleSpec = z.output<typeof role>;
export type ClientSpec = z.output<typeof client>;
export type Grant = z.output<typeof grant>;

interface AccessSpec {
  readonly databases: readonly DatabaseSpec[];
  readonly roles: readonly RoleSpec[];
  readonly clients: readonly ClientSpec[];
}

const isRole = ({ roles }: AccessSpec, name: string): boolean =>
  name === APP_ROLE || roles.some((role) => role.name === name);
const celIsRole = (path: string): string =>
  `${path} == '${APP_ROLE}' || (has(self.roles) && self.roles.exists(r, r.name == ${path}))`;

/** Rules on the whole spec: every role or database that the spec refers to must be declared in the spec. */
export const accessRules: Rule<AccessSpec>[] = [
  {
    holds: (self) => self.databases.every(({ owner }) => owner === undefined || isRole(self, owner)),
    cel: `!has(self.databases) || self.databases.all(d, !has(d.owner) || ${celIsRole('d.owner')})`,
    field: 'databases',
    problem: 'names an owner that is not declared',
    fix: 'Add that role to spec.roles.',
  },
  {
    holds: (self) =>
      self.roles
        .flatMap(({ grants }) => grants)
        .every(({ database }) => database === APP_DATABASE || self.databases.some(({ name }) => name === database)),
    cel:
      `!has(self.roles) || self.roles.all(r, !has(r.grants) || r.grants.all(g, g.database == '${APP_DATABASE}' || ` +
      '(has(self.databases) && self.databases.exists(d, d.name == g.database))))',
    field: 'roles',
    problem: 'has a grant on a database that is not declared',
    fix: 'Add that database to spec.databases.',
  },
  {
    holds: (self) => self.clients.every(({ role }) => isRole(self, role)),
    cel: `!has(self.clients) || self.clients.all(c, !has(c.role) || ${celIsRole('c.role')})`,
    field: 'clients',
    problem: 'names a role that is not declared',
    fix: 'Add that role to spec.roles.',
  },
];

const roleStatus = z.object({
  name: z.string().describe('The name of the role.'),
  secret: z.string().describe('The Secret that its clients read.'),
  login: z.string().optional().describe('The user name in that Secret. There is none until a password works.'),
  passwordSince: z.string().optional().describe('When that password was published.'),
  nextRotation: z.string().optional().describe('When it is due to be replaced.'),
  previousUntil: z.string().optional().describe('Until when the credentials before it work.'),
});

const certificateStatus = z.object({
  issuer: z.string().describe('The subject of the authority that signed it.'),
  notAfter: z.string().describe('When it expires.'),
  switchAt: z.string().optional().describe('When a certificate of another authority takes its place.'),
  request: z.string().optional().describe('The cert-manager Certificate that is kept for it.'),
});

/** The fields of a cluster's status that describe its credentials. */
export const accessStatusFields = {
  roles: z.array(roleStatus).describe('The credentials of each role.'),
  certificate: certificateStatus.describe('The certificate that clients see.'),
};

export type RoleStatus = z.output<typeof roleStatus>;
export type CertificateStatus = z.output<typeof certificateStatus>;

export const databaseIdSchema = z.object({
  name: z.string().describe('The name of the database.'),
  oid: z.int().describe('Its OID, which changes when it is dropped and created again.'),
  major: z.int().describe('The major version that gave this OID, since an upgrade may give another.'),
});

export type DatabaseId = z.output<typeof databaseIdSchema>;
