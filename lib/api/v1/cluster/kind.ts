import { z } from 'zod';
import { deletionPolicy, hostName, imageReference, integer, objectName, optional, section } from '../../schema/fields';
import { type DefaultedSpecOf, defineKind, type ObjectOf, type SpecOf, type StatusOf } from '../../schema/kind';
import { compareQuantities, volumeSize, walSize } from '../../schema/quantity';
import { celHas, type CelValidation, matches, withRules } from '../../schema/rules';
import { durationBetween } from '../../schema/time';
import { AGENT_PORTS, DATABASE_GROUP, MAX_CLUSTER_NAME_LENGTH } from '../names';
import { postgresVersion } from '../versions';
import { accessFields, accessRules, caOverlapField, issuerRefField } from './access';
import { autoscalingField, autoscalingRule } from './autoscaling';
import { parametersSchema } from './parameters';
import { podFields } from './pods';
import { autoGrowField, autoGrowRule } from './predictive';
import { operationFields } from './security';
import { oneSourceRule, sourceFields } from './sources';
import { clusterStatusSchema } from './status';

export type { ClusterInstanceStatus } from './status';

const port = withRules(integer(1024, 65535, 'PostgreSQL does not run as root: use a port such as 5432.'), {
  holds: (self) => !AGENT_PORTS.some((taken) => taken === self),
  cel: `!(self in [${AGENT_PORTS.join(', ')}])`,
  problem: `must not be ${AGENT_PORTS.join(' or ')}, on which Howdah's agent listens`,
  fix: 'Use another port, such as 5432.',
}).meta({ minimum: 1024, maximum: 65535 });

const fields = z.strictObject({
  instances: integer(1, 20, 'Use 1 for a lone primary, or 3 for high availability.').describe(
    'How many PostgreSQL servers run, from 1 to 20: one primary, and the rest standbys.',
  ),
  version: postgresVersion.describe(
    'A major version, "12" to "18", or a pinned minor such as "14.5". It cannot go below the major that runs.',
  ),
  image: optional(imageReference, 'The image to run, for PostGIS and the like.', "the one in the platform's catalog"),
  storage: withRules(
    z.strictObject({
      size: volumeSize.describe('The size of each volume, in Ki to Ti, such as 10Gi. It cannot shrink.'),
      storageClass: optional(objectName, 'The storage class of the volumes.', "the Kubernetes cluster's default"),
      autoGrow: autoGrowField,
    }),
    autoGrowRule,
  ).describe('The volume of each instance.'),
  parameters: parametersSchema
    .default({})
    .describe('PostgreSQL settings. Those that Howdah manages, or that run a command or name a file, are refused.'),
  ...accessFields,
  networking: section(
    z.strictObject({
      ssl: z.boolean().default(true).describe('Whether clients must use TLS.'),
      port: port.default(5432).describe('The port that PostgreSQL listens on, from 1024 to 65535.'),
      serviceType: z
        .enum(['ClusterIP', 'NodePort', 'LoadBalancer'])
        .default('ClusterIP')
        .describe('The type of the read-write and read-only Services.'),
      dnsNames: z.array(hostName).max(32).default([]).describe("More names for the server's certificate."),
      issuerRef: issuerRefField,
      caOverlap: caOverlapField,
    }),
    'How clients reach the database.',
  ),
  highAvailability: section(
    z.strictObject({
      enabled: z.boolean().default(true).describe('Whether a standby may replace a failed primary by itself.'),
      autoFailover: z.boolean().default(true).describe('Set to false to leave each failover to a person.'),
      synchronousReplication: optional(
        z.boolean(),
        'Whether a commit waits for a standby, so that no failover loses it.',
        'true from 3 instances',
      ),
      maxLag: walSize.default('100MB').describe('The most WAL that an asynchronous failover may lose.'),
      failoverTimeout: durationBetween('1s', '10m', '4s')
        .default('4s')
        .describe('How long the primary may be silent before it is replaced, from 1s to 10m.'),
    }),
    'Replication and failover.',
  ),
  autoscaling: autoscalingField,
  ...podFields,
  ...operationFields,
  ...sourceFields,
  paused: z.boolean().default(false).describe('Stops all changes and failovers. The database keeps serving.'),
  hibernated: z.boolean().default(false).describe('Stops every instance, and keeps the volumes.'),
  deletionPolicy: deletionPolicy
    .default('Retain')
    .describe('Whether the volumes and credentials stay or go when this resource is deleted.'),
});

const spec = withRules(
  fields,
  oneSourceRule,
  ...accessRules,
  autoscalingRule,
  {
    holds: (self) => self.instances !== 1 || self.highAvailability.synchronousReplication !== true,
    cel: `self.instances != 1 || !${celHas('self.highAvailability.synchronousReplication')} || !self.highAvailability.synchronousReplication`,
    field: 'highAvailability.synchronousReplication',
    problem: 'needs a standby to confirm commits',
    fix: 'Raise spec.instances to 2 or more, or remove this field.',
  },
  {
    holds: (self) => self.networking.ssl || !self.security.encryption.enabled,
    cel: `!${celHas('self.networking.ssl')} || self.networking.ssl || !${celHas('self.security.encryption.enabled')} || !self.security.encryption.enabled`,
    field: 'networking.ssl',
    problem: 'cannot be false while security.encryption.enabled requires TLS',
    fix: 'Remove one of the two.',
  },
).describe('The database that is wanted.');

const celMajor = (path: string): string => `int(${path}.split('.')[0])`;
const celHasMajor = (path: string): string => matches(/^\d{1,3}(\.|$)/, path).cel;

// Both compare with what was reached, not with the previous spec, so that a slip which never took effect can be
// reverted. Both let an unchanged field pass, so that they never block a write of the status or of a finalizer.
const changeRules: CelValidation[] = [
  {
    rule: [
      'self.spec.storage.size == oldSelf.spec.storage.size',
      `!${celHas('oldSelf.status.storageSize')}`,
      '!isQuantity(self.spec.storage.size)',
      '!isQuantity(oldSelf.status.storageSize)',
      '!quantity(self.spec.storage.size).isLessThan(quantity(oldSelf.status.storageSize))',
    ].join(' || '),
    fieldPath: '.spec.storage.size',
    message: 'volumes cannot shrink. Use at least the size in status.storageSize.',
    messageExpression: `'volumes cannot shrink from ' + oldSelf.status.storageSize + ' to ' + self.spec.storage.size + '. Use ' + oldSelf.status.storageSize + ' or more, or move the data to a new cluster.'`,
  },
  {
    rule: [
      'self.spec.version == oldSelf.spec.version',
      `!${celHas('oldSelf.status.version')}`,
      `!${celHasMajor('self.spec.version')}`,
      `!${celHasMajor('oldSelf.status.version')}`,
      `${celMajor('self.spec.version')} >= ${celMajor('oldSelf.status.version')}`,
    ].join(' || '),
    fieldPath: '.spec.version',
    message: 'cannot go down to a lower major version. Use at least the major in status.version.',
    messageExpression: `'cannot go down from ' + oldSelf.status.version + ' to ' + self.spec.version + ', since a lower major version cannot read the data. Keep the major that runs, or move the data to a new cluster.'`,
  },
];

export const clusterKind = defineKind({
  group: DATABASE_GROUP,
  version: 'v1',
  kind: 'PostgreSQLCluster',
  plural: 'postgresqlclusters',
  shortNames: ['pgcluster', 'pgc'],
  namespaced: true,
  description: 'A PostgreSQL primary and its streaming standbys.',
  nameRules: [
    {
      holds: (name) => name.length <= MAX_CLUSTER_NAME_LENGTH,
      cel: `size(self) <= ${MAX_CLUSTER_NAME_LENGTH}`,
      problem: `must be at most ${MAX_CLUSTER_NAME_LENGTH} characters, since the labels of its pods derive from it`,
      fix: 'Choose a shorter name.',
    },
    {
      ...matches(/^[a-z]([-a-z0-9]*[a-z0-9])?$/),
      problem: 'must also do as the name of a Service',
      fix: 'Use lower-case letters, digits and "-", start with a letter, and end with a letter or digit.',
    },
  ],
  spec,
  status: clusterStatusSchema,
  changeRules,
  columns: [
    { name: 'Health', type: 'string', jsonPath: '.status.health' },
    { name: 'Instances', type: 'integer', jsonPath: '.spec.instances' },
    { name: 'Ready', type: 'integer', jsonPath: '.status.readyInstances' },
    { name: 'Version', type: 'string', jsonPath: '.status.version' },
    { name: 'Wanted', type: 'string', jsonPath: '.spec.version', priority: 1 },
    { name: 'Status', type: 'string', jsonPath: '.status.phase' },
    { name: 'Primary', type: 'string', jsonPath: '.status.primary' },
    {
      name: 'Fault',
      type: 'string',
      jsonPath: '.status.conditions[?(@.type=="Degraded")].message',
      priority: 1,
    },
  ],
});

export type Cluster = ObjectOf<typeof clusterKind>;
export type ClusterSpec = SpecOf<typeof clusterKind>;
export type ClusterStatus = StatusOf<typeof clusterKind>;

type Defaulted = DefaultedSpecOf<typeof clusterKind>;

export interface ResolvedClusterSpec extends Omit<Defaulted, 'resources' | 'parameters' | 'highAvailability'> {
  resources: { requests: { cpu: string; memory: string }; limits: { cpu?: string; memory: string } };
  /** By lower-case name, as PostgreSQL ignores case. */
  parameters: Record<string, string>;
  /** `autoFailover` is false whenever `enabled` is. */
  highAvailability: Required<Defaulted['highAvailability']>;
}

/** The spec with every default filled in, but for those that come from the platform. */
export function resolveClusterSpec(given: ClusterSpec): ResolvedClusterSpec {
  const defaulted = clusterKind.withDefaults(given);
  const { instances, highAvailability, parameters } = defaulted;
  const { requests, limits } = defaulted.resources;
  const cpu = limits.cpu !== undefined && compareQuantities(limits.cpu, '500m') < 0 ? limits.cpu : '500m';
  // They keep their order. Of two spellings of one name, the one that the API server sorts last wins, in a file too.
  const names = [...Object.keys(parameters), ...Object.keys(parameters).sort()];
  const memory = String(requests.memory ?? limits.memory ?? '1Gi');
  return {
    ...defaulted,
    resources: {
      requests: { cpu: String(requests.cpu ?? cpu), memory },
      limits: { ...(limits.cpu !== undefined && { cpu: String(limits.cpu) }), memory: String(limits.memory ?? memory) },
    },
    parameters: Object.fromEntries(names.map((name) => [name.toLowerCase(), `${parameters[name]}`])),
    highAvailability: {
      ...highAvailability,
      autoFailover: highAvailability.enabled && highAvailability.autoFailover,
      synchronousReplication: highAvailability.synchronousReplication ?? instances >= 3,
    },
  };
}
