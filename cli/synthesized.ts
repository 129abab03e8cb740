import type { Manifest } from '../lib/checks';
import { findEnvironments } from './manifests/environments';
import { readFiles } from './manifests/files';
import { formatFinding } from './manifests/read';
import { inspectFiles, isError } from './validate/inspect';

/** The objects of a folder or file that goes to one Kubernetes cluster. It refuses what `howdah validate` would. */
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
