import type { KubeClient } from '../../../kube/client';
import { isForbidden } from '../../../kube/errors';
import { ConfigMap, Deployment, Namespace, StatefulSet } from '../../../kube/resources';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { TENANT_LABEL } from '../../../lib/api/v1/tenant/names';
import { MIN_ARGO_CD } from '../../../lib/api/v1/versions';
import { ARGO_CONFIG_MAP, argoHealthChecks } from '../../../lib/gitops/health';
import { gitOpsPropsSchema } from '../../../lib/gitops/props';
import { toYaml } from '../../../lib/synth/yaml';
import { formatNames } from '../../terminal/format';
import { Application, deploysElsewhere, findApplications, findRootObjects } from './applications';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, skipped, unknown, warn } from './findings';
import { isAtLeast } from './version';

const TRACKING_ANNOTATION = 'argocd.argoproj.io/tracking-id';
const INSTALL = `Install Argo CD ${MIN_ARGO_CD} or later, or correct argoNamespace of GitOps.`;

/** Returns Argo CD's ConfigMap, or a result that says why there is none to check. */
async function findArgo({ client, discover, manifests }: CheckContext): Promise<ConfigMap | CheckResult> {
  const applications = findApplications(manifests);
  if (manifests.length > 0 && applications.length === 0) return skipped('The folder holds no Application.');
  const namespace = applications[0]?.metadata.namespace ?? gitOpsPropsSchema.shape.argoNamespace.parse(undefined);
  const served = await discover(Application);
  const settings = served && (await client.get(ConfigMap, { namespace, name: ARGO_CONFIG_MAP }));
  if (settings) return settings;
  const message = served ? `The namespace ${namespace} has no ${ARGO_CONFIG_MAP}.` : 'Argo CD is not installed.';
  if (applications.some(deploysElsewhere)) {
    return unknown(
      `${message} The folder deploys to another cluster than Argo CD's.`,
      "Run it with that one's --context.",
    );
  }
  const [other, ...more] = served ? await findInstallations(client) : [];
  if (!other) {
    return applications.length > 0
      ? fail(message, INSTALL)
      : warn(message, `${INSTALL} Or apply the manifests yourself.`);
  }
  if (applications.length === 0 && more.length === 0) return other;
  const found = `${message} Argo CD runs in ${formatNames([other, ...more].map(({ metadata }) => metadata.namespace ?? ''))}.`;
  if (applications.length === 0) return unknown(found, 'Name the synthesized folder, which says which one to check.');
  const value = more.length === 0 ? `'${other.metadata.namespace}'` : 'one of those';
  return fail(found, `Set argoNamespace of GitOps to ${value}.`);
}

/**
 * Finds Argo CD's ConfigMap in any namespace, such as openshift-gitops. A tenant's ConfigMap of that name does not
 * count.
 */
async function findInstallations(client: KubeClient): Promise<ConfigMap[]> {
  const selection = {
    fieldSelector: `metadata.name=${ARGO_CONFIG_MAP}`,
    labelSelector: 'app.kubernetes.io/part-of=argocd',
  };
  try {
    const tenants = (await client.list(Namespace, { labelSelector: TENANT_LABEL })).map(
      ({ metadata }) => metadata.name,
    );
    return (await client.list(ConfigMap, selection)).filter(
      ({ metadata }) => !tenants.includes(metadata.namespace ?? ''),
    );
  } catch (error) {
    // A user who may not search the whole cluster is still told that the namespace is wrong.
    if (isForbidden(error)) return [];
    throw error;
  }
}

export async function checkArgo(context: CheckContext): Promise<CheckResult[]> {
  const settings = await findArgo(context);
  if (!('metadata' in settings)) return [settings];
  const { client, discover, manifests } = context;
  if (manifests.length === 0 && !(await discover(clusterKind))) return [evaluateBeforeInstalling(settings)];
  const declared = findApplications(manifests).map(({ metadata }) => metadata.name);
  const all = declared.length > 0 ? await client.list(Application, { namespace: settings.metadata.namespace }) : [];
  const applications = all.filter(({ metadata }) => declared.includes(metadata.name));
  const adds = manifests.some(({ kind, metadata }) => kind === ConfigMap.kind && metadata.name === ARGO_CONFIG_MAP);
  const root = adds ? findRootObjects(manifests)[0]?.metadata.name : undefined;
  const applied = applications.some(({ metadata }) => metadata.name === root);
  return [
    evaluateHealthChecks(settings, root === undefined ? undefined : { name: root, applied }),
    ...evaluateApplications(applications),
    ...evaluateMissingApplications(declared, applications),
  ];
}

/**
 * Checks whether Argo CD has, or will get, Howdah's health checks, and whether another writer would remove them.
 * @param writer The root Application, if it adds the health checks.
 */
export function evaluateHealthChecks(settings: ConfigMap, writer?: { name: string; applied: boolean }): CheckResult {
  const byHand = describeManualSetup(settings);
  const checks = Object.entries(argoHealthChecks());
  const areCurrent = checks.every(([key, script]) => settings.data?.[key]?.trim() === script.trim());
  const arePresent = checks.every(([key]) => settings.data?.[key]);
  const outdated = "Argo CD's health checks for Howdah are not this version's.";
  const missing = "Argo CD lacks Howdah's health checks, so it shows a failed database as healthy.";

  const resource = findOperatorResource(settings);
  if (resource !== undefined) {
    const cause = `Argo CD's operator makes ${ARGO_CONFIG_MAP} from the ArgoCD resource ${resource}, and reverts what others write there.`;
    if (!areCurrent) {
      const fix = writer ? `Set healthChecks: false on GitOps, and ${byHand}` : `To keep them, ${byHand}`;
      return arePresent && !writer
        ? warn(`${outdated} ${cause}`, fix)
        : fail(`${arePresent ? outdated : missing} ${cause}`, fix);
    }
    if (writer) {
      const message = `${cause} ${writer.name} would fight it once the health checks change.`;
      return warn(message, 'Set healthChecks: false on GitOps.');
    }
  }
  const owner = settings.metadata.annotations?.[TRACKING_ANNOTATION]?.split(':')[0];
  if (writer && owner !== undefined && owner !== writer.name) {
    const message = `The Application ${owner} writes ${ARGO_CONFIG_MAP}, and ${writer.name} would fight it for that.`;
    return fail(message, `Set healthChecks: false on GitOps. Then, in the source of ${owner}, ${byHand}`);
  }
  if (areCurrent) return pass("Argo CD has Howdah's health checks.");
  if (writer && !writer.applied) return pass(`${writer.name} will add Howdah's health checks to Argo CD.`);
  const fix = writer
    ? `Sync the Application ${writer.name}.`
    : `Apply the root Application of a GitOps with healthChecks on, or ${byHand}`;
  return arePresent ? warn(outdated, fix) : fail(missing, fix);
}

/**
 * Checks the health checks when Howdah is not installed and no folder is given. A failure is only a warning then, since
 * the installation may still add the health checks.
 */
export function evaluateBeforeInstalling(settings: ConfigMap): CheckResult {
  const result = evaluateHealthChecks(settings);
  if (result.status !== 'fail') return result;
  const isOperated = findOperatorResource(settings) !== undefined;
  return warn(isOperated ? result.message : "Argo CD does not have Howdah's health checks yet.", result.fix);
}

export function evaluateApplications(applications: readonly Application[]): CheckResult[] {
  const problems = applications.flatMap(({ metadata: { name, namespace }, status }) => {
    const { sync, health, conditions = [], operationState } = status ?? {};
    if (sync?.status === 'Synced' && ['Healthy', 'Suspended'].includes(health?.status ?? '')) return [];
    const reason = conditions[0]?.message ?? (operationState?.phase === 'Succeeded' ? '' : operationState?.message);
    const state = sync?.status ? `is ${sync.status} and ${health?.status}` : 'has not been compared with Git yet';
    // Argo CD says Unknown when it cannot read the repository.
    const buildResult = sync?.status === 'Unknown' || health?.status === 'Degraded' ? fail : warn;
    const fix = `If it lasts, read its status: kubectl describe application ${name} -n ${namespace}`;
    return buildResult(`The Application ${name} ${state}${reason ? `: ${reason}` : '.'}`, fix);
  });
  if (problems.length > 0 || applications.length === 0) return problems;
  return [pass(`Synced and healthy: ${formatNames(applications.map(({ metadata }) => metadata.name))}.`)];
}

/**
 * Warns of declared Applications that Argo CD lacks. Before the root Application is applied none exists, which is not a
 * problem.
 */
export function evaluateMissingApplications(
  declared: readonly string[],
  applications: readonly Application[],
): CheckResult[] {
  const absent = declared.filter((name) => !applications.some(({ metadata }) => metadata.name === name));
  if (absent.length === 0 || applications.length === 0) return [];
  const message = `Argo CD lacks these Applications of the folder: ${formatNames(absent)}.`;
  return [warn(message, 'Commit and push the folder, and wait for the root Application to sync.')];
}

export async function checkArgoController(context: CheckContext): Promise<CheckResult[]> {
  const settings = await findArgo(context);
  if (!('metadata' in settings)) return [settings.status === 'unknown' ? settings : skipped(settings.message)];
  const { namespace = '' } = settings.metadata;
  const selection = { namespace, labelSelector: 'app.kubernetes.io/component=application-controller' };
  const { client } = context;
  const workloads = [...(await client.list(StatefulSet, selection)), ...(await client.list(Deployment, selection))];
  // Where Argo CD's controller runs as a Deployment, its StatefulSet remains with no replicas.
  return [evaluateArgoController(workloads.find(({ spec }) => spec?.replicas !== 0) ?? workloads[0], namespace)];
}

export function evaluateArgoController(workload: StatefulSet | Deployment | undefined, namespace: string): CheckResult {
  const byHand = `Make sure that Argo CD runs, in version ${MIN_ARGO_CD} or later, and pass --skip argocd-controller.`;
  if (!workload) return unknown(`No workload in ${namespace} is Argo CD's controller. It may run elsewhere.`, byHand);
  const image = workload.spec?.template.spec?.containers[0]?.image ?? '';
  const tag = /:([^:/]+)$/.exec(image.replace(/@.*/, ''))?.[1] ?? '';
  const enough = isAtLeast(tag, MIN_ARGO_CD);
  if (enough === false) return fail(`Argo CD is ${tag}, which is too old.`, `Upgrade it to ${MIN_ARGO_CD} or later.`);
  if (!workload.status?.readyReplicas) {
    return fail("Argo CD's controller has no ready pod.", `See why: kubectl describe pods -n ${namespace}`);
  }
  return enough ? pass(`Argo CD ${tag} runs.`) : unknown(`Argo CD's image ${image} names no version.`, byHand);
}

// The functions below find out what else writes argocd-cm, and how to give Howdah's health checks to that writer.

/**
 * Finds the name of the `ArgoCD` resource from which the Argo CD operator, or OpenShift GitOps, generates this
 * ConfigMap. The operator replaces all of the ConfigMap's data whenever it differs, so no key that another writer adds
 * will last.
 */
function findOperatorResource({ metadata }: ConfigMap): string | undefined {
  return metadata.ownerReferences?.find(
    ({ apiVersion, kind }) => kind === 'ArgoCD' && apiVersion.startsWith('argoproj.io/'),
  )?.name;
}

/** A phrase that tells the user where the health checks go. It may end in lines of YAML, so nothing can follow it. */
function describeManualSetup(settings: ConfigMap): string {
  const { namespace, labels, annotations } = settings.metadata;
  const resource = findOperatorResource(settings);
  if (resource !== undefined) {
    // `extraConfig` is used and not the list `resourceHealthChecks`, since a merge patch would replace that list's
    // existing entries.
    const setting = toYaml({ spec: { extraConfig: argoHealthChecks() } });
    const command = `kubectl patch argocd ${resource} -n ${namespace} --type merge --patch-file FILE`;
    return `add this to the ArgoCD resource, in its source or with \`${command}\`:\n${setting.trimEnd()}`;
  }
  // Helm keeps the keys that it did not write, so its values matter only where the root Application does not add them.
  if (labels?.['app.kubernetes.io/managed-by'] === 'Helm') {
    const release = annotations?.['meta.helm.sh/release-name'];
    const setting = toYaml({ configs: { cm: argoHealthChecks() } });
    return `add this to the values of Argo CD's Helm ${release ? `release ${release}` : 'chart'}:\n${setting.trimEnd()}`;
  }
  return `put the keys that argoHealthChecks() returns into ${ARGO_CONFIG_MAP}.`;
}
