import { formatCount, formatSize, formatTable } from '../../terminal/format';
import type { Orphan } from './find';

/** What `-o json` prints. */
export interface Inventory {
  readonly version: 1;
  /** The namespace that was searched. It is left out if all were searched. */
  readonly namespace?: string;
  readonly orphans: readonly Orphan[];
  /** What could not be searched, and why. */
  readonly unchecked: readonly string[];
}

const TITLES: Record<Orphan['type'], string> = {
  Database: 'a database that was removed',
  SpareVolume: 'the volume of an instance that was scaled away',
  RoleSecret: 'the Secret of a role that was removed',
  BackupKey: 'a backup key that no database names',
  Namespace: 'the namespace of a tenant that was removed',
};

export function formatInventory({ namespace, orphans, unchecked }: Inventory, now = new Date()): string {
  const summary = [
    `Found ${formatCount(orphans.length, 'orphan')} in ${namespace ?? 'all namespaces'}. Nothing was changed.`,
    ...(unchecked.length > 0 ? ['Not checked:', ...unchecked.map((sentence) => `  ${sentence}`)] : []),
  ];
  return [...orphans.map((orphan) => formatOrphan(orphan, now)), summary.join('\n')].join('\n\n');
}

function formatOrphan(orphan: Orphan, now: Date): string {
  const { type, namespace, name, objects } = orphan;
  const rows = objects.map(({ kind, name, bytes, createdAt }) => [
    `  ${kind}`,
    name,
    bytes === undefined ? '-' : formatSize(bytes),
    createdAt === undefined ? '' : `${formatAge(now.getTime() - Date.parse(createdAt))} old`,
  ]);
  return [
    `${type === 'Namespace' ? name : `${namespace}/${name}`}: ${TITLES[type]}`,
    formatTable(rows),
    `  Adopt:   ${orphan.adopt}`,
    `  Delete:  ${orphan.delete ?? 'Not yet.'}`,
    `           ${orphan.caution}`,
  ].join('\n');
}

function formatAge(ms: number): string {
  const minutes = Math.max(0, Math.floor(ms / 60_000));
  if (minutes < 120) return formatCount(minutes, 'minute');
  return minutes < 48 * 60
    ? formatCount(Math.floor(minutes / 60), 'hour')
    : formatCount(Math.floor(minutes / 1440), 'day');
}
