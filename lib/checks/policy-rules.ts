import { integer } from '../api/schema/fields';
import { celHas } from '../api/schema/rules';
import { days, parseDuration } from '../api/schema/time';
import { findFieldErrors, formatFieldError } from '../api/schema/validation';
import { clusterKind, type ResolvedClusterSpec } from '../api/v1/cluster/kind';
import { parseMajorVersion } from '../api/v1/versions';
import { getResolvedSpec, type Manifest } from './declared';
import type { PolicyRule } from './policy';

export interface DatabaseRule extends Omit<PolicyRule, 'kind' | 'holds'> {
  /** Whether the database complies. Its spec is valid, and has the defaults filled in. */
  readonly holds: (spec: ResolvedClusterSpec, metadata: Manifest['metadata']) => boolean;
}

function database({ holds, ...rule }: DatabaseRule): PolicyRule {
  return {
    ...rule,
    kind: clusterKind.kind,
    holds: (manifest) => holds(getResolvedSpec(manifest), manifest.metadata),
  };
}

/** Builds CEL that reads a field below `spec`, and gives `fallback` if the field is not set. */
function celOr(path: string, fallback: string): string {
  return `(${celHas(`object.spec.${path}`)} ? object.spec.${path} : ${fallback})`;
}

/** Validates a rule's argument early. The argument ends up in CEL, where only the API server would find a mistake. */
function checkArgument(rule: string, schema: Parameters<typeof findFieldErrors>[0], value: unknown): void {
  const [error] = findFieldErrors(schema, value);
  if (error) throw new Error(formatFieldError({ ...error, field: `The argument of policyRules.${rule}` }));
}

/** Rules for a `Policy`. The ready-made ones are about databases, and the API server can enforce them all. */
export const policyRules = {
  /** Builds a rule of your own about databases. */
  database,

  /** Requires at least this many instances. */
  minInstances(count: number): PolicyRule {
    checkArgument('minInstances', integer(1, 20, 'Use 3 for high availability.'), count);
    return database({
      field: 'spec.instances',
      holds: ({ instances }) => instances >= count,
      cel: `object.spec.instances >= ${count}`,
      problem: `must be at least ${count}`,
      fix: 'Raise it.',
    });
  },

  /** Requires this major version of PostgreSQL, or a later one. */
  minVersion(major: number): PolicyRule {
    checkArgument('minVersion', integer(12, 18, 'Give a major version, such as 16.'), major);
    return database({
      field: 'spec.version',
      holds: ({ version }) => parseMajorVersion(version) >= major,
      cel: `int(object.spec.version.split('.')[0]) >= ${major}`,
      problem: `must be ${major} or later`,
      fix: 'Use a later major version.',
    });
  },

  /** Requires backups to be enabled. */
  backups: (): PolicyRule =>
    database({
      field: 'spec.backup',
      holds: ({ backup }) => backup?.enabled === true,
      cel: `has(object.spec.backup) && ${celOr('backup.enabled', 'true')}`,
      problem: 'must be enabled',
      fix: "Write backup: {} for the platform's store and a daily schedule.",
    }),

  /** Requires a retention of at least `period`, such as `30d`, of databases that have backups enabled. */
  minRetention(period: string): PolicyRule {
    checkArgument('minRetention', days, period);
    const least = parseDuration(period) / parseDuration('1d');
    const inDays = "int(text.substring(0, size(text) - 1)) * (text.endsWith('w') ? 7 : 1)";
    const kept = `[${celOr('backup.retention', "'30d'")}].all(text, ${inDays} >= ${least})`;
    return database({
      field: 'spec.backup.retention',
      holds: ({ backup }) => !backup?.enabled || parseDuration(backup.retention) >= parseDuration(period),
      cel: `!has(object.spec.backup) || !${celOr('backup.enabled', 'true')} || ${kept}`,
      problem: `must be at least ${period}`,
      fix: 'Raise it.',
    });
  },

  /** Requires commits to wait for a standby, so that no failover loses a commit. */
  synchronousReplication: (): PolicyRule =>
    database({
      field: 'spec.highAvailability.synchronousReplication',
      holds: ({ highAvailability }) => highAvailability.synchronousReplication,
      cel: celOr('highAvailability.synchronousReplication', 'object.spec.instances >= 3'),
      problem: 'must be on',
      fix: 'Set it to true, or leave it out and run 3 instances or more.',
    }),

  /** Requires that clients must use TLS. */
  tls: (): PolicyRule =>
    database({
      field: 'spec.networking.ssl',
      holds: ({ networking }) => networking.ssl,
      cel: celOr('networking.ssl', 'true'),
      problem: 'must be true',
      fix: 'Remove it.',
    }),

  /** Requires that backups are encrypted and that clients must use TLS. */
  encryption: (): PolicyRule =>
    database({
      field: 'spec.security.encryption.enabled',
      holds: ({ security }) => security.encryption.enabled,
      cel: celOr('security.encryption.enabled', 'false'),
      problem: 'must be true',
      fix: 'Set it, and keep a copy of the key that is generated.',
    }),

  /** Requires that volumes and credentials are kept when the resource is deleted. */
  retainData: (): PolicyRule =>
    database({
      field: 'spec.deletionPolicy',
      holds: ({ deletionPolicy }) => deletionPolicy === 'Retain',
      cel: `${celOr('deletionPolicy', "'Retain'")} == 'Retain'`,
      problem: 'must be Retain',
      fix: 'Remove it.',
    }),
};
