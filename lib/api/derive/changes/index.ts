import { compareQuantities, parseQuantity, type Quantity } from '../../schema/quantity';
import { parseDuration } from '../../schema/time';
import { APP_DATABASE } from '../../v1/cluster/access-names';
import { keySecretName } from '../../v1/cluster/backup';
import { type ClusterSpec, resolveClusterSpec, type ResolvedClusterSpec as Spec } from '../../v1/cluster/kind';
import { serviceOf } from '../../v1/store';
import { majorOf } from '../../v1/versions';
import { isMatched, MATCHED_DEFAULTS, needsRestart, preloadedExtensions } from '../parameters';
import { differences } from './differences';

/** From the mildest to the gravest. `Reload` is whatever takes effect at once, and restarts no instance. */
export const EFFECTS = [
  'Nothing',
  'Reload',
  'RollingRestart',
  'Downtime',
  'DataRetained',
  'DataDeleted',
  'Refused',
] as const;

export type Effect = (typeof EFFECTS)[number];

export interface Consequence {
  readonly effect: Effect;
  /** A few sentences. */
  readonly reason: string;
}

export interface FieldChange extends Consequence {
  /** Such as `spec.parameters.work_mem`, or `spec` when the cluster comes or goes. */
  readonly field: string;
  /** With defaults filled in. `undefined` where the field is not set. */
  readonly before?: unknown;
  readonly after?: unknown;
}

/** What going from one valid spec to another does, field by field. A missing spec is a cluster that is not declared. */
export function clusterChanges(before: ClusterSpec | undefined, after: ClusterSpec | undefined): FieldChange[] {
  if (!before) return after ? [{ field: 'spec', ...nothing(CREATED) }] : [];
  const from = resolveClusterSpec(before);
  if (!after) return [{ field: 'spec', ...removal(from) }];
  const to = resolveClusterSpec(after);
  return differences(from, to, []).map(({ path, ...values }) => {
    const field = ['spec', ...path].join('.');
    return { field, ...values, ...consequenceOf(field, from, to) };
  });
}

export function gravestEffect(changes: readonly Pick<Consequence, 'effect'>[]): Effect {
  return EFFECTS.findLast((effect) => changes.some((change) => change.effect === effect)) ?? 'Nothing';
}

function versionChange(from: string, to: string): 'Same' | 'Minor' | 'Major' | 'Downgrade' {
  if (majorOf(from) === majorOf(to)) return from === to ? 'Same' : 'Minor';
  return majorOf(to) > majorOf(from) ? 'Major' : 'Downgrade';
}

/**
 * The fields, beside the image, that only a new pod takes. The controller marks pods with them, so a change here and
 * a rolling restart are one and the same. Amounts are numbers, since `1000m` and `1` ask for the same pod.
 */
export function podShapingFields(spec: Spec): Record<string, unknown> {
  const amounts = (given: Record<string, Quantity>): Record<string, number> =>
    Object.fromEntries(Object.entries(given).map(([name, amount]) => [name, parseQuantity(amount)]));
  return {
    'spec.resources': { requests: amounts(spec.resources.requests), limits: amounts(spec.resources.limits) },
    'spec.scheduling': spec.scheduling,
    'spec.podMetadata': spec.podMetadata,
    // A workload identity is put into a pod as it is created.
    'spec.serviceAccount': spec.serviceAccount,
    'spec.networking.port': spec.networking.port,
    'spec.monitoring.exporterImage': spec.monitoring.exporterImage,
  };
}

const CREATED = 'The cluster is created, on its retained data if there is any.';

const nothing = (reason: string): Consequence => ({ effect: 'Nothing', reason });
const reload = (reason: string): Consequence => ({ effect: 'Reload', reason });

const UNLOGGED = 'A switchover empties any unlogged tables.';
const WAKES_ELSEWHERE = ' If a standby wakes as the primary, any unlogged tables are empty.';

/** No standby has the rows of an unlogged table, and a primary that has a standby hands over to restart. */
function unloggedNote({ instances, autoscaling }: Spec): string {
  return instances > 1 || autoscaling ? ` ${UNLOGGED}` : '';
}

export function rolling(why: string, spec: Spec): Consequence {
  const { instances, maintenance, hibernated } = spec;
  if (hibernated) return nothing(`${why} The instances take it when they wake.`);
  const how = instances === 1 ? 'The only instance restarts, with a short outage' : 'Instances restart one at a time';
  const when = maintenance.window ? `, in the window ${maintenance.window}` : '';
  return { effect: 'RollingRestart', reason: `${why} ${how}${when}.${unloggedNote(spec)}` };
}

function removal({ deletionPolicy }: Spec): Consequence {
  return deletionPolicy === 'Delete'
    ? { effect: 'DataDeleted', reason: 'Its volumes and credentials are deleted, as spec.deletionPolicy is Delete.' }
    : { effect: 'DataRetained', reason: 'It stops. Its volumes and credentials stay until it is declared again.' };
}

type Rule = (from: Spec, to: Spec, field: string) => Consequence;

/** The rule of the longest matching field applies. A field with none takes effect at once. */
const RULES: Record<string, Rule> = {
  'spec.instances': (from, to) => {
    if (to.instances > from.instances) return reload('New standbys copy the primary.');
    if (to.autoscaling && to.autoscaling.maxInstances > to.instances) {
      return reload('Autoscaling removes the last instances as the load allows, with their volumes of copies.');
    }
    const volumes = to.deletionPolicy === 'Delete' ? 'are deleted' : 'stay';
    return reload(
      `The last instances hand over and stop. Their volumes, which hold only copies, ${volumes}. ${UNLOGGED}`,
    );
  },
  'spec.autoscaling': (from, to) => {
    const [was, is] = [from, to].map(({ autoscaling, instances }) => autoscaling?.maxInstances ?? instances);
    if (from.autoscaling && (is ?? 0) < (was ?? 0)) {
      return reload(`Added replicas beyond ${is} instances stop at once. Their volumes, which hold only copies, go.`);
    }
    return to.autoscaling
      ? reload(`Read replicas follow the load, up to ${is} instances and within the tenant's quota.`)
      : nothing('No more replicas are added.');
  },
  'spec.version': (from, to) => {
    const change = versionChange(from.version, to.version);
    if (change === 'Downgrade') return { effect: 'Refused', reason: 'A lower major version cannot read the data.' };
    if (change === 'Major') {
      const note = unloggedNote(to) && ' Any unlogged tables are emptied first, by a switchover.';
      return { effect: 'Downtime', reason: `The cluster stops for pg_upgrade.${note}` };
    }
    return to.image ? nothing('spec.image says what runs.') : rolling('Another minor version is another image.', to);
  },
  'spec.image': (_, to) => rolling('Another image needs new pods.', to),
  'spec.storage.size': (from, to) =>
    compareQuantities(to.storage.size, from.storage.size) < 0
      ? { effect: 'Refused', reason: 'Volumes cannot shrink. It is accepted only if none has reached the larger size.' }
      : reload('The volumes grow in place, if their class can expand.'),
  'spec.storage.autoGrow': (_, { storage: { autoGrow } }) =>
    autoGrow
      ? reload(`The volumes grow when they need to, up to ${autoGrow.maxSize}. None shrinks.`)
      : nothing('The volumes keep the size that they have grown to.'),
  'spec.storage.storageClass': () => nothing('Only new volumes get the class. Those that exist keep theirs.'),
  'spec.parameters': (from, to, field) => {
    const name = field.slice('spec.parameters.'.length);
    const value = ({ parameters }: Spec): string | undefined =>
      parameters[name] ?? (isMatched(name) ? String(MATCHED_DEFAULTS[name]) : undefined);
    if (value(from) === value(to)) return nothing('That is the default.');
    return needsRestart(name, majorOf(to.version))
      ? rolling('PostgreSQL reads it only at its start.', to)
      : reload('PostgreSQL reloads it.');
  },
  'spec.databases': (from, to) => {
    const kept = [APP_DATABASE, ...to.databases.map(({ name }) => name)];
    const left = from.databases.map(({ name }) => name).filter((name) => !kept.includes(name));
    const loaded = ({ databases }: Spec): string[] =>
      preloadedExtensions(databases).filter(
        (name) => name !== 'pg_stat_statements' || to.indexAdvisor.mode === 'Disabled',
      );
    const [was, is] = [loaded(from), loaded(to)];
    const libraries = [...was, ...is].filter((name) => was.includes(name) !== is.includes(name)).join(', ');
    const restart = libraries ? rolling(`PostgreSQL loads or unloads ${libraries} only at its start.`, to) : undefined;
    if (left.length === 0) return restart ?? reload('Databases and extensions are created as needed.');
    const retained = `Nothing declares ${left.join(', ')} any more, and the data stays.`;
    return { effect: 'DataRetained', reason: restart ? `${retained} ${restart.reason}` : retained };
  },
  'spec.roles': () => reload('Roles are created or changed. One that is taken off the list loses only its login.'),
  'spec.backup': (from, to, field) => {
    const [was, is] = [from.backup?.enabled ?? false, to.backup?.enabled ?? false];
    if (was !== is && /^spec\.backup(\.enabled)?$/.test(field)) {
      const restart = rolling(`Archiving is turned ${is ? 'on' : 'off'} only at PostgreSQL's start.`, to);
      return is
        ? { ...restart, reason: `${restart.reason} Any earlier backups there expire by the retention.` }
        : { effect: 'DataRetained', reason: `The backups stay in the store. ${restart.reason}` };
    }
    if (!is || !from.backup || !to.backup) return nothing('No backups are taken.');
    if (
      field === 'spec.backup.retention' &&
      parseDuration(to.backup.retention) < parseDuration(from.backup.retention)
    ) {
      // The day of grace goes by the status, which knows no retention while backups are off.
      const when = was ? 'a day later' : 'if the store still holds any, with no day of grace';
      return { effect: 'DataDeleted', reason: `Backups beyond the shorter retention are deleted, ${when}.` };
    }
    if (was && field === 'spec.backup.destination') return { effect: 'DataRetained', reason: BACKUPS_ANEW };
    return was && field === 'spec.backup.endpoint'
      ? endpointChange(from.backup.endpoint, to.backup.endpoint)
      : reload(AT_ONCE);
  },
  'spec.pooler': (from, to, field) => {
    if (!from.pooler?.enabled) return to.pooler?.enabled ? reload('PgBouncer starts.') : nothing('No pooler runs.');
    if (!to.pooler?.enabled)
      return { effect: 'Downtime', reason: "The pooler's Service goes, and its clients need another address." };
    if (field === 'spec.pooler.image')
      return { effect: 'RollingRestart', reason: "The pooler's pods are replaced, and their clients connect again." };
    return reload(AT_ONCE);
  },
  'spec.security.encryption.enabled': (_, { backup, security: { encryption } }) => {
    if (!backup?.enabled) return reload(AT_ONCE);
    return reload(
      `New backups and WAL are ${encryption.enabled ? '' : 'not '}encrypted. Earlier ones stay as they are.`,
    );
  },
  'spec.security.audit.enabled': (_, to) =>
    rolling("If the image has pgaudit, that is loaded or unloaded only at PostgreSQL's start.", to),
  'spec.indexAdvisor': (_, to) =>
    to.indexAdvisor.mode === 'Disabled' ? nothing('The index advisor is off.') : reload(AT_ONCE),
  'spec.indexAdvisor.mode': (from, to) => {
    const does = {
      Disabled: 'The index advisor stops. The indexes that it has built stay.',
      Recommend: 'Indexes are recommended, and none is built or dropped.',
      Apply: 'Recommended indexes are built in the maintenance window.',
    }[to.indexAdvisor.mode];
    const loads = ({ indexAdvisor, databases }: Spec): boolean =>
      indexAdvisor.mode !== 'Disabled' || preloadedExtensions(databases).includes('pg_stat_statements');
    if (loads(from) === loads(to)) return reload(does);
    return rolling(`${does} PostgreSQL loads or unloads pg_stat_statements only at its start.`, to);
  },
  'spec.maintenance': () => nothing('It says when restarts happen, and which.'),
  'spec.maintenance.autoUpgrade': (_, to) =>
    to.maintenance.autoUpgrade && !to.image
      ? rolling("The cluster takes the catalog's image, if that has moved on.", to)
      : nothing('The cluster keeps its image.'),
  'spec.maintenance.predictive': (_, to) =>
    to.maintenance.predictive
      ? reload('Pages are scrubbed. A suspect primary hands over, and a damaged standby is rebuilt.')
      : nothing('Suspect instances are still marked, and left alone.'),
  'spec.maintenance.scrubSchedule': () => nothing('It says when pages are checked.'),
  'spec.bootstrap': () => nothing('It is ignored once the cluster has data.'),
  'spec.standby': (from, to) => {
    if (!from.standby) return nothing('It is ignored once the cluster has data.');
    return reload(to.standby ? AT_ONCE : 'The cluster is promoted, for good.');
  },
  'spec.paused': (_, to) => nothing(to.paused ? 'Changes and failovers stop.' : 'Changes and failovers go on.'),
  'spec.hibernated': (_, to) =>
    to.hibernated
      ? {
          effect: 'Downtime',
          reason: `Every instance stops, at once. The volumes stay.${unloggedNote(to) && WAKES_ELSEWHERE}`,
        }
      : reload('The instances start on their volumes.'),
  'spec.deletionPolicy': () => nothing('It says what happens to the volumes when the cluster is removed.'),
};

const AT_ONCE = 'It takes effect with no restart.';
const BACKUPS_ANEW = 'Backups start anew. The earlier ones stay where they are, and never expire.';

/** What another endpoint does to a database that takes backups. */
export function endpointChange(from: string | undefined, to: string | undefined): Consequence {
  if (serviceOf(from) === serviceOf(to)) return reload(AT_ONCE);
  return { effect: 'DataRetained', reason: `${BACKUPS_ANEW} Only another address of the same store keeps them.` };
}

/** What another `keySecret` does to a cluster whose backups stay in their place, if it does anything. */
export function backupKeyChange(
  cluster: string,
  { security: { encryption: from } }: Spec,
  { security: { encryption: to } }: Spec,
): { readonly backupsStop: boolean; readonly message: string } | undefined {
  const was = keySecretName(cluster, from);
  const is = keySecretName(cluster, to);
  if (was === is || (!from.enabled && from.keySecret === undefined)) return undefined;
  if (to.keySecret === undefined) {
    const message =
      `Keep the Secret ${was}: encrypted backups still need it. From here on only the status names it, and that is lost ` +
      'with the resource. To be safe, leave spec.security.encryption.keySecret in place.';
    return { backupsStop: false, message };
  }
  const harm = from.enabled ? 'Backups stop' : 'Any backups from when encryption was on no longer open';
  const message = `${harm}, unless the Secret ${is} holds the key of ${was}. Give it a new spec.backup.destination.`;
  return { backupsStop: from.enabled, message };
}

function consequenceOf(field: string, from: Spec, to: Spec): Consequence {
  const covers = (prefix: string): boolean => `${field}.`.startsWith(`${prefix}.`);
  if (Object.keys(podShapingFields(to)).some(covers)) return rolling('Only a new pod takes it.', to);
  const [longest] = Object.keys(RULES)
    .filter(covers)
    .sort((a, b) => b.length - a.length);
  return RULES[longest ?? '']?.(from, to, field) ?? reload(AT_ONCE);
}
