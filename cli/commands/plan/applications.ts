import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Consequence } from '../../../lib/api/derive/changes/effects';
import { getValueAt } from '../../../lib/api/schema/field-path';
import type { Manifest } from '../../../lib/checks';
import type { ObjectInFile, SyncLayout } from './layout';
import type { Pair } from './outcome';

function findByName(
  among: readonly ObjectInFile[],
  { metadata: { name, namespace } }: Manifest,
): ObjectInFile | undefined {
  return among.find(({ manifest: { metadata } }) => metadata.name === name && metadata.namespace === namespace);
}

function cascades({ metadata }: Manifest): boolean {
  return /resources-finalizer/.test(JSON.stringify(getValueAt(metadata, ['finalizers']) ?? []));
}

interface Displacement {
  readonly cause: string;
  /** Whether another Application syncs the object after the change. */
  readonly isAdopted: boolean;
}

/** Finds out whether, and why, Argo CD would delete an object that both sides declare. */
export function findDisplacement(
  { before, after }: Required<Pair<ObjectInFile>>,
  layouts: Required<Pair<SyncLayout>>,
): Displacement | undefined {
  if (layouts.before.local.length === 0) return findMoveOutOfFolder(before.below, after.below);
  const old = layouts.before.findApplicationsFor(before.file)[0]?.manifest;
  const next = layouts.after.findApplicationsFor(after.file);
  if (!old || findByName(next, old)) return undefined;
  const remains = findByName(layouts.after.applications, old) !== undefined;
  if (!remains && !cascades(old)) return undefined;
  const what = remains ? 'no longer has its file, and prunes it' : 'is deleted, and deletes it';
  return {
    cause: `The Application ${old.metadata.name} ${what}, though it is still declared.`,
    isAdopted: next.length > 0,
  };
}

/**
 * Finds a move that takes a file out of its Application's folder. Files that declare no Application are assumed to be a
 * team's, and a team's Application reads only one folder.
 */
function findMoveOutOfFolder(from: string, to: string): Displacement | undefined {
  const isRead = (file: string): boolean => /\.ya?ml$/.test(file);
  if (!isRead(from) || to === '.' || (isRead(to) && path.dirname(from) === path.dirname(to))) return undefined;
  const cause = `It moves from ${from} to ${to}. A team's Application reads only the .yaml and .yml files of one folder, and so prunes it.`;
  return { cause, isAdopted: false };
}

export function planApplicationRemoval(application: Manifest, layout: SyncLayout): Consequence {
  const isLocal = findByName(layout.local, application) !== undefined;
  if (!cascades(application)) {
    return isLocal
      ? { effect: 'Reload', reason: 'It is deleted. What it synced stays.' }
      : { effect: 'DataRetained', reason: 'All that it synced stays, and nothing syncs it any more.' };
  }
  return isLocal
    ? { effect: 'Reload', reason: 'It is deleted with what it synced. Each of those objects has its own entry.' }
    : { effect: 'DataRetained', reason: `All that it synced is removed, which is not declared here. ${BY_POLICY}` };
}

const BY_POLICY = 'Each database follows its deletionPolicy.';

/** Works out what a change of an Application's source or destination does. Returns `undefined` for any other field. */
export function planApplicationUpdate(
  field: string,
  pair: Required<Pair<Manifest>>,
  layouts: Required<Pair<SyncLayout>>,
): Consequence | undefined {
  if (field === 'spec.destination') {
    const reason = `What it synced is left behind or pruned, and starts empty in the new place. ${BY_POLICY}`;
    return { effect: 'DataRetained', reason };
  }
  if (field !== 'spec.source' && field !== 'spec.sources') return undefined;
  return syncsComparedFiles(pair, layouts)
    ? { effect: 'Reload', reason: 'It syncs files that are compared here.' }
    : {
        effect: 'DataRetained',
        reason: `It prunes whatever the new source lacks, which is not compared here. ${BY_POLICY}`,
      };
}

function syncsComparedFiles({ before, after }: Required<Pair<Manifest>>, layouts: Required<Pair<SyncLayout>>): boolean {
  const now = findByName(layouts.after.local, after);
  if (!now || !findByName(layouts.before.local, before)) return false;
  const keeps = (...field: string[]): boolean =>
    isDeepStrictEqual(getValueAt(before.spec, field), getValueAt(after.spec, field));
  const folder = path.join(path.sep, String(getValueAt(after.spec, ['source', 'path'])), path.basename(now.file));
  // A file of a revision is named `revision:path`.
  const isInSourcePath = path.join(path.sep, now.file.replace(':', path.sep)).endsWith(folder);
  return (
    keeps('sources') &&
    keeps('source', 'repoURL') &&
    keeps('source', 'targetRevision') &&
    (keeps('source', 'path') || isInSourcePath)
  );
}
