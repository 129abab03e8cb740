import { formatKey, type Resource } from '../../../kube/objects';
import * as kube from '../../../kube/resources';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { KINDS } from '../../../lib/api/v1/kinds';
import { getApiGroup, isOfKind } from '../../../lib/checks/declared';
import { ARGO_API } from '../../../lib/gitops/manifests';
import { formatNames } from '../../terminal/format';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, warn } from './findings';

type Type = Pick<Resource, 'apiVersion' | 'kind'>;

/** One kind from each API that the platform and its databases need. */
const NEEDED: Type[] = [
  kube.CustomResourceDefinition,
  kube.ValidatingAdmissionPolicy,
  kube.ValidatingAdmissionPolicyBinding,
  kube.FlowSchema,
  kube.ClusterRole,
  kube.StatefulSet,
  kube.Lease,
  kube.PodDisruptionBudget,
  kube.NetworkPolicy,
  kube.StorageClass,
];

export async function checkApis({ discover, manifests, databases }: CheckContext): Promise<CheckResult[]> {
  // Leave out the API groups that the folder's own CRDs define. Those of Argo CD and Howdah have their own checks.
  const defined = manifests
    .filter((manifest) => isOfKind(manifest, kube.CustomResourceDefinition))
    .map((crd) => (crd as kube.CustomResourceDefinition).spec.group);
  const elsewhere = [...defined, ...KINDS.map(({ group }) => group), getApiGroup({ apiVersion: ARGO_API })];
  const wanted = [...NEEDED, ...manifests.filter((manifest) => !elsewhere.includes(getApiGroup(manifest)))];
  const types = new Map(wanted.map((type) => [`${type.kind} in ${type.apiVersion}`, type]));
  const results: CheckResult[] = [];
  for (const [name, type] of types) {
    if (await discover(type)) continue;
    const fix = NEEDED.some((needed) => needed.kind === type.kind && needed.apiVersion === type.apiVersion)
      ? "Upgrade Kubernetes, or turn that API on in the API server's --runtime-config."
      : 'Install the operator that defines it, or remove it from the app.';
    results.push(fail(`The API server does not serve ${name}.`, fix));
  }
  if (results.length === 0) results.push(pass(`The API server serves all ${types.size} kinds that are needed.`));

  // Without a folder the databases are read from the cluster. If that is forbidden, the entire check is reported as
  // unknown.
  const all = await databases();
  const lacking = async (type: Type, uses: (spec: Cluster['spec']) => unknown): Promise<string> => {
    const users = all.filter(({ spec }) => uses(spec)).map(({ metadata }) => formatKey(metadata));
    return users.length > 0 && !(await discover(type)) ? formatNames(users) : '';
  };
  const certificate = { apiVersion: 'cert-manager.io/v1', kind: 'Certificate' };
  const issued = await lacking(certificate, ({ networking }) => networking?.issuerRef);
  if (issued) {
    results.push(fail(`cert-manager is missing, for ${issued}.`, 'Install it, or remove spec.networking.issuerRef.'));
  }
  const monitor = { apiVersion: 'monitoring.coreos.com/v1', kind: 'ServiceMonitor' };
  const monitored = await lacking(monitor, ({ monitoring }) => monitoring?.enabled);
  if (monitored) {
    const message = `Prometheus Operator is missing, so no monitor or alert is made for ${monitored}.`;
    results.push(warn(message, 'Install it, or have your Prometheus scrape the pods itself.'));
  }
  return results;
}
