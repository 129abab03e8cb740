import { z } from 'zod';
import { dnsLabel, integer, objectName, optional, text } from '../../schema/fields';
import { matches, type Rule, withRules } from '../../schema/rules';
import { sourceStoreFields } from '../store';

// Where a cluster's data comes from, when it does not start empty.

const DAY = [
  '\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])',
  '\\d{4}-(0[13-9]|1[0-2])-(29|30)',
  '\\d{4}-(0[13578]|1[02])-31',
  '(\\d\\d(0[48]|[2468][048]|[13579][26])|2000)-02-29',
].join('|');
const CLOCK = '([01]\\d|2[0-3]):[0-5]\\d';

/** RFC 3339, or as PostgreSQL prints a `timestamptz`. */
export const TARGET_TIME_PATTERN = new RegExp(
  `^(${DAY})[T ]${CLOCK}:[0-5]\\d(\\.\\d{1,6})?(Z|[+-](0\\d|1[0-4])(:[0-5]\\d)?)$`,
);

export const TARGET_TIME_ADVICE = {
  problem: 'must be a date and a time with its offset from UTC',
  fix: 'Write it like 2026-03-01T14:30:00Z or 2026-03-01T15:30:00+01:00.',
};

/** Parses a restore's `targetTime` into milliseconds since the epoch. */
export function parseTargetTime(time: string): number {
  return Date.parse(time.replace(' ', 'T').replace(/([+-]\d\d)$/, '$1:00'));
}

const host = text(/^([A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9.])?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$/, 253, {
  problem: 'must be a host name or an IP address',
  fix: 'Write it with no scheme or port, such as old-db-rw.billing.svc.',
});
const port = integer(1, 65535, 'Use a port such as 5432.');
const sslMode = z.enum(['disable', 'require', 'verify-ca', 'verify-full']);
const SSL_MODE = ['How the server is checked.', 'verify-full if the Secret has ca.crt, else require'] as const;
const SERVER_SECRET = 'username and password, or tls.crt and tls.key; and ca.crt, to verify the server';

const archiveFields = {
  ...sourceStoreFields,
  keySecret: optional(objectName, "The Secret with the archive's key, if it is encrypted.", "this cluster's own key"),
};

const STORE_ONLY = ['endpoint', 'region', 'auth', 'keySecret'] as const;

const restore = withRules(
  z.strictObject({
    cluster: optional(dnsLabel, 'A PostgreSQLCluster of this namespace, whose store and key are used.'),
    ...archiveFields,
    targetTime: optional(
      withRules(z.string().max(40), { ...matches(TARGET_TIME_PATTERN), ...TARGET_TIME_ADVICE }),
      'The moment to go back to, with its offset from UTC. Commits up to and including it are kept.',
      'the end of the archive',
    ),
  }),
  {
    holds: (self) => (self.cluster === undefined) !== (self.destination === undefined),
    cel: 'has(self.cluster) != has(self.destination)',
    problem: 'needs either cluster or destination',
    fix: 'Set exactly one of the two.',
  },
  ...[...STORE_ONLY, 'credentialsSecret' as const].map((field) => ({
    holds: (self: { cluster?: string } & Partial<Record<typeof field, string>>) =>
      self.cluster === undefined || self[field] === undefined,
    cel: `!has(self.cluster) || !has(self.${field})`,
    field,
    problem: 'is taken from the cluster that is restored',
    fix: 'Remove it, or name a destination instead of a cluster.',
  })),
);

const importing = z.strictObject({
  host: host.describe('The server to copy from. It must not be of a newer major version.'),
  port: port.default(5432).describe("The server's port."),
  credentialsSecret: objectName.describe(`The Secret to log in with, in this namespace: ${SERVER_SECRET}.`),
  sslMode: optional(sslMode, ...SSL_MODE),
  databases: optional(z.array(z.string().min(1).max(63)).min(1).max(256), 'The databases to copy.', 'all of them'),
});

const bootstrap = withRules(
  z.strictObject({
    restore: optional(restore, 'Restores backups, to the latest point or to a moment.'),
    import: optional(importing, 'Copies the roles and databases of a running server.'),
  }),
  {
    holds: (self) => (self.restore === undefined) !== (self.import === undefined),
    cel: 'has(self.restore) != has(self.__import__)',
    problem: 'needs either restore or import',
    fix: 'Set exactly one of the two.',
  },
);

const standbyFields = z.strictObject({
  ...archiveFields,
  credentialsSecret: optional(
    objectName,
    `The Secret to log in with, in this namespace. For a server: ${SERVER_SECRET}.`,
    "for a store, the platform's",
  ),
  host: optional(host, 'The server to stream from. It must be of the same major version.'),
  port: optional(port, "The server's port.", '5432'),
  sslMode: optional(sslMode, ...SSL_MODE),
});

type StandbyFields = z.output<typeof standbyFields>;

const standby = withRules(
  standbyFields,
  {
    holds: (self) => (self.host === undefined) !== (self.destination === undefined),
    cel: 'has(self.host) != has(self.destination)',
    problem: 'needs either host, to follow a server, or destination, to follow a store',
    fix: 'Set exactly one of the two.',
  },
  {
    holds: (self) => self.host === undefined || self.credentialsSecret !== undefined,
    cel: '!has(self.host) || has(self.credentialsSecret)',
    field: 'credentialsSecret',
    problem: 'is needed to log in to the server',
    fix: 'Name a Secret with the keys username and password.',
  },
  ...STORE_ONLY.map((field) => onlyWith(field, 'host', 'a store')),
  ...(['port', 'sslMode'] as const).map((field) => onlyWith(field, 'destination', 'a server')),
);

function onlyWith(field: keyof StandbyFields, other: keyof StandbyFields, what: string): Rule<StandbyFields> {
  return {
    holds: (self) => self[other] === undefined || self[field] === undefined,
    cel: `!has(self.${other}) || !has(self.${field})`,
    field,
    problem: `is only for following ${what}`,
    fix: 'Remove it.',
  };
}

export const sourceFields = {
  bootstrap: optional(
    bootstrap,
    'Where the first data comes from. It can be edited until there is data, and is ignored after.',
    'an empty database',
  ),
  standby: optional(
    standby,
    'Makes a new cluster a read-only copy that follows a store or a server. Removing the field promotes it, for good.',
  ),
};

export const oneSourceRule: Rule<{ bootstrap?: unknown; standby?: unknown }> = {
  holds: (self) => self.bootstrap === undefined || self.standby === undefined,
  cel: '!has(self.bootstrap) || !has(self.standby)',
  field: 'bootstrap',
  problem: 'cannot be set beside spec.standby, which copies its own source',
  fix: 'Remove one of the two.',
};

export const bootstrapStatusSchema = z.object({
  method: z.enum(['Restore', 'Import']).describe('How the first data came.'),
  source: z.string().describe('The destination or the server that it came from.'),
  completedAt: z.string().describe('When it was whole.'),
  seconds: z.int().describe('How long that took.'),
  backup: z.string().optional().describe('The backup that was restored.'),
  lastCommitAt: z.string().optional().describe('The time of the last commit that was replayed.'),
  databases: z.array(z.string()).optional().describe('The databases that were imported.'),
  tables: z.int().optional().describe('How many tables had their rows counted on both sides.'),
  rows: z.int().optional().describe('How many rows those hold.'),
  notes: z.array(z.string()).optional().describe('What differs from the source.'),
});

export type BootstrapStatus = z.output<typeof bootstrapStatusSchema>;

export const standbyStatusSchema = z.object({
  source: z.string().describe('The destination or the server that is followed.'),
  lastCommitAt: z.string().optional().describe('The time of the last commit that was replayed.'),
  position: z.string().optional().describe('How far the WAL is replayed, as PostgreSQL writes it.'),
  lagBytes: z
    .int()
    .optional()
    .describe("The source's WAL that is not replayed yet. It is left out while the source does not answer."),
  notes: z
    .array(z.string())
    .optional()
    .describe('What will not work here as on the source, or changes at the promotion.'),
});

/** The fields of a cluster's status that describe its bootstrap, or the source that it follows. */
export const sourceStatusFields = {
  bootstrap: bootstrapStatusSchema.describe('The restore or import that the cluster began with.'),
  standby: standbyStatusSchema.describe('How far a standby cluster has followed its source.'),
};

export function describeBootstrap(status: BootstrapStatus): string {
  const { method, source, seconds, backup, lastCommitAt, databases = [], tables, rows, notes = [] } = status;
  if (method === 'Restore') {
    const reach = lastCommitAt ? `, up to the commit of ${lastCommitAt}` : '';
    return [`Restored ${source}/${backup} in ${seconds} s${reach}.`, ...notes].join(' ');
  }
  const counted = `${tables} tables with ${rows} rows, counted on both sides`;
  return [
    `Imported ${databases.join(', ') || 'no database'} from ${source} in ${seconds} s: ${counted}.`,
    ...notes,
  ].join(' ');
}
