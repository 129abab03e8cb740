import path from 'node:path';
import { GENERATED_HEADER } from '../../lib/synth/output';
import type { SourceFile } from './files';

/**
 * Returns a file's environment, which stands for the Kubernetes cluster that the file goes to. The name is empty if
 * there is only one environment.
 */
export type EnvironmentLookup = (file: string) => string;

type Files = readonly Pick<SourceFile, 'name' | 'bytes'>[];

/**
 * Works out which environment each file belongs to. Each environment is synthesized into its own folder, and may use
 * the same names as the others. Hand-written folders could just as well be parts of one environment, so they count as
 * separate only with `perFolder`.
 */
export function findEnvironments(files: Files, perFolder = false): EnvironmentLookup {
  const folders = findGeneratedFolders(files);
  return (file) => {
    const folder = path.dirname(file);
    return perFolder || (folders.size > 1 && folders.has(folder)) ? folder : '';
  };
}

/**
 * Like `findEnvironments`, but for the files of several repositories, such as a team's and the platform's. Only sibling
 * folders count as separate environments, and folders of the same name go to the same Kubernetes cluster.
 */
export function findEnvironmentsAcrossRepositories(files: Files, perFolder = false): EnvironmentLookup {
  const folders = [...new Set([...findGeneratedFolders(files)].map((folder) => path.resolve(folder)))];
  const hasSibling = (folder: string): boolean =>
    folders.some((other) => other !== folder && path.dirname(other) === path.dirname(folder));
  const siblings = new Set(folders.filter(hasSibling));
  return (file) => {
    const folder = path.resolve(path.dirname(file));
    return perFolder ? folder : siblings.has(folder) ? path.basename(folder) : '';
  };
}

function findGeneratedFolders(files: Files): Set<string> {
  const header = GENERATED_HEADER.trimEnd();
  const generated = files.filter(({ bytes }) => bytes.subarray(0, header.length + 3).includes(header));
  return new Set(generated.map(({ name }) => path.dirname(name)));
}
