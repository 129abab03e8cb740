import { Namespace, Secret } from '../../../kube/resources';
import { formatNames } from '../../terminal/format';
import type { CheckContext } from './context';
import { fail, pass, skipped, type Verdict, warn } from './findings';

const TYPES = ['kubernetes.io/dockerconfigjson', 'kubernetes.io/dockercfg'];

/**
 * Checks each namespace for the pull Secrets. Kubernetes looks only in a pod's own namespace, and says nothing until a
 * pull fails.
 */
export async function checkPullSecrets({ client, settings, databases }: CheckContext): Promise<Verdict[]> {
  const { namespace: own = '', imagePullSecrets = [] } = (await settings()) ?? {};
  if (imagePullSecrets.length === 0) return [skipped('No Platform names any.')];
  const namespaces = new Set([own, ...(await databases()).flatMap(({ metadata }) => metadata.namespace ?? [])]);
  const verdicts: Verdict[] = [];
  for (const name of imagePullSecrets) {
    const lacking: string[] = [];
    const toCome: string[] = [];
    for (const namespace of namespaces) {
      const secret = await client.get(Secret, { name, namespace });
      if (TYPES.includes(secret?.type ?? '')) continue;
      (secret || (await client.get(Namespace, { name: namespace })) ? lacking : toCome).push(namespace);
    }
    const command = `kubectl create secret docker-registry ${name} -n NAMESPACE`;
    if (lacking.length > 0) {
      verdicts.push(
        fail(`There is no registry Secret ${name} in ${formatNames(lacking)}.`, `Create it in each: ${command}`),
      );
    }
    if (toCome.length > 0) {
      const message = `The Secret ${name} will be needed in namespaces that do not exist yet: ${formatNames(toCome)}.`;
      verdicts.push(warn(message, `Create it in each once it does: ${command}`));
    }
  }
  return verdicts.length > 0
    ? verdicts
    : [pass(`Found ${formatNames(imagePullSecrets)} in ${formatNames(namespaces)}.`)];
}
