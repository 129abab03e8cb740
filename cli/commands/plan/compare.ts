import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { FieldChange } from '../../../lib/api/derive/changes';
import { type Effect, EFFECTS, findMostSevereEffect } from '../../../lib/api/derive/changes/effects';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { tenantKind } from '../../../lib/api/v1/tenant/kind';
import { getApiGroup } from '../../../lib/checks/declared';
import {
  findPlatformSettings,
  isPlatformController,
  readPlatformSettings,
} from '../../../lib/checks/platform-settings';
import { findEnvironments } from '../../manifests/environments';
import { formatFinding, isError, withRestCounted } from '../../manifests/findings';
import { inspectFiles, type ReadOptions } from '../../manifests/inspect';
import { buildSyncLayout } from './layout';
import type { Outcome, Pair, PlanContext, Warning } from './outcome';
import { findRenames } from './renames';
import { type Declaration, planResource } from './resource';
import { type SideFile, type Sides, withoutKustomize } from './sides';

export interface ResourcePlan {
  /** The resource's folder, where there are several environments. */
  readonly environment?: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  /** `Keep` is for a resource whose declaration is unchanged, but which the change of another resource affects. */
  readonly action: 'Create' | 'Update' | 'Remove' | 'Keep';
  /** The most severe effect of the resource's changes. */
  readonly effect: Effect;
  readonly file: string;
  readonly line: number;
  readonly changes: readonly FieldChange[];
  readonly warnings: readonly Warning[];
}

/** What `-o json` prints. */
export interface Plan {
  readonly version: 1;
  /** False if data would be deleted or left behind, or if any change would be refused. */
  readonly safe: boolean;
  readonly effect: Effect;
  /** The resources with the most severe effects come first. */
  readonly resources: readonly ResourcePlan[];
  /** How many declared resources the change does not affect. */
  readonly unchanged: number;
  readonly notes: readonly string[];
}

const rankEffect = (effect: Effect): number => EFFECTS.indexOf(effect);

/** Pairs the objects before and after a change, and works out what happens to each. */
export function compareSides(given: Sides, options: ReadOptions = {}): Plan {
  const { notes, ...sides } = withoutKustomize(given);
  const { before, after } = readDeclarations(sides, options);
  const pairs = new Map<string, Pair<Declaration>>();
  for (const each of before) pairs.set(getIdentity(each), { before: each });
  for (const each of after) pairs.set(getIdentity(each), { ...pairs.get(getIdentity(each)), after: each });

  const environments = new Set([...before, ...after].map(({ environment }) => environment));
  const planned = [...environments].flatMap((environment) => {
    const within = (each: Declaration | undefined): boolean => each?.environment === environment;
    const context = buildPlanContext(before.filter(within), after.filter(within));
    const own = [...pairs.values()].filter((pair) => within(pair.after ?? pair.before));
    return withLostNamespaces(own.map((pair) => ({ ...pair, ...planResource(pair, context) })));
  });
  const renames = findRenames(
    planned.flatMap((each) => (each.before && !each.after ? [each.before] : [])),
    planned.flatMap((each) => (each.after && !each.before ? [each.after] : [])),
  );
  const resources = planned
    .flatMap((each) => summarize(each, each.after && renames.get(each.after)))
    .sort((a, b) => rankEffect(b.effect) - rankEffect(a.effect) || b.warnings.length - a.warnings.length);
  const effect = findMostSevereEffect(resources);
  const safe = rankEffect(effect) < rankEffect('DataRetained');
  return { version: 1, safe, effect, resources, unchanged: pairs.size - resources.length, notes };
}

function readDeclarations(sides: Omit<Sides, 'notes'>, options: ReadOptions): Required<Pair<Declaration[]>> {
  const relative = [...sides.before, ...sides.after].map(({ below, bytes }) => ({ name: below, bytes }));
  const environmentAt = findEnvironments(relative, options.perFolder);
  const read = (files: readonly SideFile[], isAfter: boolean): Declaration[] => {
    const paths = new Map(files.map(({ name, below }) => [name, below]));
    const getEnvironment = (file: string): string => environmentAt(paths.get(file) ?? '');
    const { objects, failures } = inspectFiles(files, getEnvironment, options);
    const nameless = objects.filter(({ manifest }) => isAfter && !manifest).flatMap(({ findings }) => findings);
    const unread = withRestCounted([...failures, ...nameless.filter(isError)]).map(formatFinding);
    if (unread.length === 0) {
      return objects.flatMap(({ manifest, ...rest }) => {
        const { file } = rest.written.locate('');
        return manifest ? [{ ...rest, manifest, file, below: path.normalize(paths.get(file) ?? '') }] : [];
      });
    }
    const fix = isAfter ? '' : '\nCompare with the last revision that synced.';
    throw new Error(`There is no plan, since not every object can be read:\n${unread.join('\n')}${fix}`);
  };
  return { before: read(sides.before, false), after: read(sides.after, true) };
}

function getIdentity({ environment, manifest }: Declaration): string {
  const { name, namespace } = manifest.metadata;
  const place = isPlatformController(manifest) ? [] : [namespace, name];
  return JSON.stringify([environment, getApiGroup(manifest), manifest.kind, ...place]);
}

function buildPlanContext(before: readonly Declaration[], after: readonly Declaration[]): PlanContext {
  const from = findPlatformSettings(before);
  const to = findPlatformSettings(after);
  return {
    before: before.map(({ manifest }) => manifest),
    platform: from && to && { before: from, after: to },
    layouts: { before: buildSyncLayout(before), after: buildSyncLayout(after) },
  };
}

type Planned = Pair<Declaration> & Outcome;

/** A database is deleted with its namespace, whatever its own declaration says. */
function withLostNamespaces(planned: readonly Planned[]): Planned[] {
  const lost = planned
    .filter(({ before }) => before?.kind === tenantKind || before?.manifest.kind === 'Namespace')
    .filter(({ changes }) => changes.some(({ effect }) => effect === 'DataDeleted'))
    .map(({ before }) => before?.manifest.metadata.name);
  return planned.map((each) => {
    const { kind, manifest } = each.before ?? {};
    if (kind !== clusterKind || !lost.includes(manifest?.metadata.namespace)) return each;
    const reason = 'Its namespace is deleted, and its volumes and credentials with it.';
    const change: FieldChange = { field: 'spec', effect: 'DataDeleted', reason };
    return { ...each, changes: [change, ...each.changes.filter(({ effect }) => effect === 'Refused')] };
  });
}

function summarize({ before, after, changes, warnings = [] }: Planned, rename?: Warning): ResourcePlan[] {
  const subject = after ?? before;
  const isSame = isDeepStrictEqual(before?.manifest, after?.manifest);
  if (!subject || (isSame && changes.length + warnings.length === 0)) return [];
  const { environment, manifest, written } = subject;
  const { file, line } = written.locate('');
  const isPlatform = isPlatformController(manifest);
  return [
    {
      ...(environment && { environment }),
      kind: isPlatform ? 'Platform' : manifest.kind,
      namespace: isPlatform ? undefined : manifest.metadata.namespace,
      name: readPlatformSettings(manifest)?.clusterName ?? manifest.metadata.name,
      action: !before ? 'Create' : !after ? 'Remove' : isSame ? 'Keep' : 'Update',
      effect: findMostSevereEffect(changes),
      file,
      line,
      changes: changes.toSorted((a, b) => rankEffect(b.effect) - rankEffect(a.effect)),
      warnings: rename ? [rename, ...warnings] : warnings,
    },
  ];
}
