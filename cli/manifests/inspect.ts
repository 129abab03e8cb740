import { getValueAt } from '../../lib/api/schema/field-path';
import type { Kind } from '../../lib/api/schema/kind';
import { isRecord } from '../../lib/api/schema/openapi';
import { KINDS } from '../../lib/api/v1/kinds';
import { checkTogether, type Declared, type Manifest } from '../../lib/checks';
import { formatGroupKind } from '../../lib/checks/declared';
import { groupBy } from '../../lib/checks/group-by';
import { findObjectProblems, recognizeKind, toFinding } from './check-object';
import { type EnvironmentLookup, findEnvironments } from './environments';
import { readFiles, type SourceFile } from './files';
import { type Finding, formatFinding, isError } from './findings';
import { type ParsedObject, readManifests } from './read';

/** An object that was read, and what is wrong with it. */
export interface InspectedObject {
  readonly written: ParsedObject;
  readonly environment: string;
  /** The Howdah kind that the object is, or was meant to be. */
  readonly kind?: Kind;
  /** The object as a manifest. It is left out if the object has no type or no name. */
  readonly manifest?: Manifest;
  /** What is wrong with the object by itself. */
  readonly findings: Finding[];
  /** What is wrong only in combination with the other objects of the environment. */
  readonly conflicts: Finding[];
}

interface Inspection {
  readonly objects: readonly InspectedObject[];
  /** The errors that kept objects from being read, so that `objects` may be incomplete. */
  readonly failures: readonly Finding[];
}

export interface ReadOptions {
  /** The namespace for objects of Howdah's kinds that name no namespace. */
  readonly namespace?: string;
  /** Whether each folder counts as an environment, even if synth did not write the folder. */
  readonly perFolder?: boolean;
  /** The current time, on which only warnings depend. */
  readonly now?: Date;
}

/** Reads files, and checks their objects one by one and together. */
export function inspectFiles(
  files: readonly SourceFile[],
  getEnvironment: EnvironmentLookup,
  options: ReadOptions,
): Inspection {
  const { namespace, now = new Date() } = options;
  const readings = files.map(readManifests);
  const all = readings.flatMap(({ manifests }) => manifests);
  const ownKinds = listDefinedKinds(all);
  const objects = all.map((written): InspectedObject => {
    const { object } = written;
    const isOwn = ownKinds.has(formatGroupKind({ apiVersion: String(object.apiVersion), kind: String(object.kind) }));
    const { kind, problems } = isOwn ? { kind: undefined, problems: [] } : recognizeKind(object);
    const findings = [
      ...written.findings,
      ...problems.map((problem) => toFinding(problem, problem.severity, written)),
      ...(kind ? findObjectProblems(kind, object) : []).map((problem) => toFinding(problem, 'error', written)),
    ];
    const environment = getEnvironment(written.locate('').file);
    return { written, environment, kind, manifest: toManifest(object, kind, namespace), findings, conflicts: [] };
  });
  for (const together of groupBy(objects, ({ environment }) => environment).values()) addConflicts(together, now);
  return { objects, failures: readings.flatMap(({ failures }) => failures) };
}

function addConflicts(objects: readonly InspectedObject[], now: Date): void {
  const owners = new Map<Declared, InspectedObject>();
  for (const each of objects) {
    const { file, line } = each.written.locate('');
    if (each.manifest) owners.set({ source: `${file}:${line}`, manifest: each.manifest }, each);
  }
  for (const { at, severity, ...problem } of checkTogether([...owners.keys()], { now })) {
    const owner = owners.get(at);
    owner?.conflicts.push(toFinding(problem, severity, owner.written));
  }
}

/**
 * Lists the kinds that CRDs among the objects define. They are not checked as Howdah's kinds, although they may share
 * an API group with those or have similar names.
 */
function listDefinedKinds(all: readonly ParsedObject[]): Set<string> {
  const defined = all
    .filter(({ object }) => object.kind === 'CustomResourceDefinition')
    .map(
      ({ object: { spec } }) => `${String(getValueAt(spec, ['group']))}/${String(getValueAt(spec, ['names', 'kind']))}`,
    );
  return new Set(defined.filter((name) => !KINDS.some((kind) => name === formatGroupKind(kind))));
}

function toManifest(object: ParsedObject['object'], ours: Kind | undefined, byDefault?: string): Manifest | undefined {
  const { apiVersion, kind } = ours ?? object;
  const { metadata } = object;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') return undefined;
  if (!isRecord(metadata) || typeof metadata.name !== 'string') return undefined;
  const given = typeof metadata.namespace === 'string' ? metadata.namespace : undefined;
  const namespace = !ours ? given : ours.namespaced ? (given ?? byDefault) : undefined;
  const complete = { ...object, apiVersion, kind, metadata: { ...metadata, name: metadata.name, namespace } };
  return ours ? (withoutNulls(complete) as Manifest) : complete;
}

/** Removes null fields, since the API server stores none and the rules on specs expect none. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(entries.map(([key, child]) => [key, withoutNulls(child)]));
}

/**
 * Reads the objects of a folder or file that goes to one Kubernetes cluster. Throws if a file is unreadable or an
 * object is invalid by itself.
 */
export async function readSynthesized(folder: string): Promise<Manifest[]> {
  const files = await readFiles(folder);
  const { objects, failures } = inspectFiles(files, findEnvironments(files), {});
  const environments = [...new Set(objects.map(({ environment }) => environment))].filter(Boolean);
  if (environments.length > 1) {
    throw new Error(`${folder} holds several environments. Name one of them: ${environments.join(', ')}.`);
  }
  const errors = [...failures, ...objects.flatMap(({ findings }) => findings)].filter(isError);
  if (errors.length > 0) throw new Error([`${folder} has faults:`, ...errors.map(formatFinding)].join('\n'));
  const manifests = objects.flatMap(({ manifest }) => manifest ?? []);
  if (manifests.length === 0) throw new Error(`${folder} holds no manifest. Name the folder that synth wrote.`);
  return manifests;
}
