import path from 'node:path';
import { valueAt } from '../../lib/api/schema/field-path';
import type { Manifest } from '../../lib/checks';
import { typeOf } from '../../lib/checks/declared';
import { groupBy } from '../../lib/checks/group-by';

/** An object, and the file that declares it. */
export interface Filed {
  readonly manifest: Manifest;
  /** As messages name it. */
  readonly file: string;
  /** Its path within the side. It is `.` if the side is that one file. */
  readonly below: string;
}

/** Which Argo CD Application syncs what, among the objects of one side and one environment. */
export interface Layout {
  readonly applications: readonly Filed[];
  /** The Applications whose files lie beside their own. */
  readonly local: readonly Filed[];
  /** The Applications that sync a file. */
  readonly readersOf: (file: string) => readonly Filed[];
}

export function isApplication(manifest: Manifest): boolean {
  return typeOf(manifest) === 'argoproj.io/Application';
}

export function layoutOf(objects: readonly Filed[]): Layout {
  const applications = objects.filter(({ manifest }) => isApplication(manifest));
  const includes = applications.flatMap((application) =>
    includesOf(application.manifest).map((name) => ({ application, pattern: beside(application.file, name) })),
  );
  const byPattern = groupBy(includes, ({ pattern }) => pattern);
  const readersOf = (file: string): Filed[] => {
    const name = path.basename(file);
    const patterns = new Set([name, name.replace(/^\d{4}-/, '[0-9][0-9][0-9][0-9]-')]);
    return [...patterns].flatMap((each) => byPattern.get(beside(file, each)) ?? []).map((each) => each.application);
  };
  const files = new Set(objects.map(({ file }) => file));
  return { applications, local: [...new Set([...files].flatMap(readersOf))], readersOf };
}

/** It knows the patterns that `GitOps` writes for its own files. One with `*` is for another repository. */
function includesOf({ spec }: Manifest): string[] {
  const include = valueAt(spec, ['source', 'directory', 'include']);
  return typeof include === 'string' ? include.replace(/^\{(.*)\}$/, '$1').split(',') : [];
}

function beside(file: string, name: string): string {
  return JSON.stringify([path.dirname(file), name]);
}
