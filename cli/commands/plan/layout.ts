import path from 'node:path';
import { getValueAt } from '../../../lib/api/schema/field-path';
import type { Manifest } from '../../../lib/checks';
import { formatGroupKind } from '../../../lib/checks/declared';
import { groupBy } from '../../../lib/checks/group-by';

/** An object, and the file that declares it. */
export interface ObjectInFile {
  readonly manifest: Manifest;
  /** The file's name as messages give it. */
  readonly file: string;
  /** The file's path within its side of the comparison. It is `.` if the side is a single file. */
  readonly below: string;
}

/** Which Argo CD Application syncs what, among the objects of one side and one environment. */
export interface SyncLayout {
  readonly applications: readonly ObjectInFile[];
  /** The Applications that sync files from the folder in which they are declared themselves. */
  readonly local: readonly ObjectInFile[];
  /** The Applications that sync a file. */
  readonly findApplicationsFor: (file: string) => readonly ObjectInFile[];
}

export function isApplication(manifest: Manifest): boolean {
  return formatGroupKind(manifest) === 'argoproj.io/Application';
}

export function buildSyncLayout(objects: readonly ObjectInFile[]): SyncLayout {
  const applications = objects.filter(({ manifest }) => isApplication(manifest));
  const includes = applications.flatMap((application) =>
    listIncludePatterns(application.manifest).map((name) => ({
      application,
      pattern: buildPatternKey(application.file, name),
    })),
  );
  const byPattern = groupBy(includes, ({ pattern }) => pattern);
  const findApplicationsFor = (file: string): ObjectInFile[] => {
    const name = path.basename(file);
    const patterns = new Set([name, name.replace(/^\d{4}-/, '[0-9][0-9][0-9][0-9]-')]);
    return [...patterns]
      .flatMap((each) => byPattern.get(buildPatternKey(file, each)) ?? [])
      .map((each) => each.application);
  };
  const files = new Set(objects.map(({ file }) => file));
  return { applications, local: [...new Set([...files].flatMap(findApplicationsFor))], findApplicationsFor };
}

/**
 * Lists an Application's `include` patterns. Only the patterns that `GitOps` writes for its own files can be matched. A
 * pattern with `*` belongs to another repository.
 */
function listIncludePatterns({ spec }: Manifest): string[] {
  const include = getValueAt(spec, ['source', 'directory', 'include']);
  return typeof include === 'string' ? include.replace(/^\{(.*)\}$/, '$1').split(',') : [];
}

function buildPatternKey(file: string, name: string): string {
  return JSON.stringify([path.dirname(file), name]);
}
