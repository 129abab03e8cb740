import { Namespace, Secret } from '../../../kube/resources';
import { formatNames } from '../../terminal/format';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, skipped, warn } from './findings';

const TYPES = ['kubernetes.io/dockerconfigjson', 'kubernetes.io/dockercfg'];

/**
 * Checks each namespace for the pull Secrets. Kubernetes looks only in a pod's own namespace, and says nothing until a
 * pull fails.
 */
export async function checkPullSecrets({ client, settings, databases }: CheckContext): Promise<CheckResult[]> {
  const { namespace: own = '', imagePullSecrets = [] } = (await settings()) ?? {};
  if (imagePullSecrets.length === 0) return [skipped('No Platform names any.')];
  const namespaces = new Set([own, ...(await databases()).flatMap(({ metadata }) => metadata.namespace ?? [])]);
  const results: CheckResult[] = [];
  for (const name of imagePullSecrets) {
    const lacking: string[] = [];
    const futureNamespaces: string[] = [];
    for (const namespace of namespaces) {
      const secret = await client.get(Secret, { name, namespace });
      if (TYPES.includes(secret?.type ?? '')) continue;
      (secret || (await client.get(Namespace, { name: namespace })) ? lacking : futureNamespaces).push(namespace);
    }
    const command = `kubectl create secret docker-registry ${name} -n NAMESPACE`;
    if (lacking.length > 0) {
      results.push(
        fail(`There is no registry Secret ${name} in ${formatNames(lacking)}.`, `Create it in each: ${command}`),
      );
    }
    if (futureNamespaces.length > 0) {
      const message = `The Secret ${name} will be needed in namespaces that do not exist yet: ${formatNames(futureNamespaces)}.`;
      results.push(warn(message, `Create it in each once it does: ${command}`));
    }
  }
  return results.length > 0 ? results : [pass(`Found ${formatNames(imagePullSecrets)} in ${formatNames(namespaces)}.`)];
}
