import { formatKey } from '../../../kube/objects';
import { StorageClass } from '../../../kube/resources';
import { DEFAULT_CLASS_ANNOTATION, findDefaultStorageClasses } from '../../../lib/api/derive/storage-classes';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { formatNames } from '../../terminal/format';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, warn } from './findings';

export async function checkStorage({ client, databases }: CheckContext): Promise<CheckResult[]> {
  return evaluateStorage(await client.list(StorageClass), await databases());
}

/** Checks the default storage class, and each class that a database names. */
export function evaluateStorage(classes: readonly StorageClass[], databases: readonly Cluster[]): CheckResult[] {
  if (classes.length === 0) {
    return [fail('There is no storage class.', "Install your provider's CSI driver, and create a class for it.")];
  }
  const defaults = findDefaultStorageClasses(classes);
  const [chosen] = defaults;
  const getClassName = ({ spec }: Cluster): string | undefined => spec.storage.storageClass ?? chosen;
  const existing = formatNames(classes.map(({ metadata }) => metadata.name));

  const results: CheckResult[] = [];
  if (chosen === undefined) {
    const stranded = databases.filter((database) => getClassName(database) === undefined);
    const fix = `Annotate one of ${existing} with ${DEFAULT_CLASS_ANNOTATION}=true, or set spec.storage.storageClass.`;
    results.push(
      stranded.length > 0
        ? fail(`No storage class is the default, and none is named by ${formatDatabaseNames(stranded)}.`, fix)
        : warn('No storage class is the default, so every database must name one.', fix),
    );
  } else if (defaults.length > 1) {
    const message = `The storage classes ${formatNames(defaults)} are each the default. Kubernetes takes ${chosen}.`;
    results.push(warn(message, `Remove the annotation ${DEFAULT_CLASS_ANNOTATION} from all but one.`));
  }
  for (const name of new Set([chosen, ...databases.map(getClassName)])) {
    if (name === undefined) continue;
    const users = databases.filter((database) => getClassName(database) === name);
    const found = classes.find(({ metadata }) => metadata.name === name);
    const title = `The ${name === chosen ? 'default ' : ''}storage class ${name}`;
    const fix = `Create it, or set spec.storage.storageClass to one of ${existing}.`;
    results.push(
      ...(found
        ? evaluateStorageClass(title, found, users)
        : [fail(`${title} of ${formatDatabaseNames(users)} is missing.`, fix)]),
    );
  }
  return results;
}

function evaluateStorageClass(title: string, storageClass: StorageClass, users: readonly Cluster[]): CheckResult[] {
  const results: CheckResult[] = [];
  if (!storageClass.allowVolumeExpansion) {
    const growing = users.filter(({ spec }) => spec.storage.autoGrow);
    const fix = 'Set allowVolumeExpansion: true on it if its driver can, or choose another class.';
    results.push(
      growing.length > 0
        ? fail(`${title} cannot expand, as spec.storage.autoGrow of ${formatDatabaseNames(growing)} needs.`, fix)
        : warn(`${title} cannot expand, so a database keeps its first size.`, fix),
    );
  }
  if (storageClass.volumeBindingMode !== 'WaitForFirstConsumer') {
    const message = `${title} binds a volume before its pod is placed, so all instances may end up in one zone.`;
    results.push(warn(message, 'Use a class with volumeBindingMode: WaitForFirstConsumer.'));
  }
  return results.length > 0 ? results : [pass(`${title} can expand, and binds a volume where its pod is placed.`)];
}

function formatDatabaseNames(databases: readonly Cluster[]): string {
  return formatNames(databases.map(({ metadata }) => formatKey(metadata)));
}
