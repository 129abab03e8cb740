import { type Deployment, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } from '../../../kube/resources';
import { KINDS } from '../../../lib/api/v1/kinds';
import { CONTROLLER_NAME } from '../../../lib/api/v1/names';
import { isPlatformController } from '../../../lib/checks/platform-settings';
import { controllerUser, tenantGuards } from '../../../lib/platform/tenant-guards';
import { formatNames } from '../../terminal/format';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, skipped, warn } from './findings';

const APPLY_AGAIN = "Sync the platform's Application, or apply platform.yaml.";

/** Checks what is installed: the controller, its CRDs and the admission policies that guard tenants. */
export async function checkPlatform(context: CheckContext): Promise<CheckResult[]> {
  const { discover, manifests } = context;
  const controllers = await context.controllers();
  const [controller] = controllers;
  const unserved: string[] = [];
  for (const kind of KINDS) if (!(await discover(kind))) unserved.push(kind.kind);
  if (!controller) {
    const bringsIt = manifests.some(isPlatformController);
    if (bringsIt || (manifests.length === 0 && unserved.length > 0)) return [skipped('It is not installed yet.')];
    return [fail('No controller is installed, so no tenant or database is created or changed.', 'Install Platform.')];
  }
  const crds =
    unserved.length > 0
      ? fail(`These CRDs are missing: ${formatNames(unserved)}.`, APPLY_AGAIN)
      : pass('The CRDs are served.');
  return [evaluateControllers(controller, controllers), crds, await checkGuards(context, controller)];
}

function evaluateControllers(controller: Deployment, all: readonly Deployment[]): CheckResult {
  if (all.length === 1) return evaluateController(controller);
  const namespaces = formatNames(all.map(({ metadata }) => metadata.namespace ?? ''));
  return fail(
    `There is a controller in each of ${namespaces}, and they undo each other's work.`,
    'Remove all but one.',
  );
}

export function evaluateController({ metadata: { namespace }, spec, status }: Deployment): CheckResult {
  const { availableReplicas = 0, updatedReplicas = 0 } = status ?? {};
  const wanted = spec?.replicas ?? 1;
  const message = `The controller in ${namespace} has ${availableReplicas} of ${wanted} replicas ready`;
  const fix = `See why: kubectl describe pods -n ${namespace} -l app.kubernetes.io/name=${CONTROLLER_NAME}`;
  if (availableReplicas === 0) return fail(`${message}.`, fix);
  if (updatedReplicas < wanted) return warn(`${message}, and ${updatedReplicas} up to date.`, fix);
  return availableReplicas < wanted ? warn(`${message}.`, fix) : pass(`${message}.`);
}

async function checkGuards({ client, discover }: CheckContext, { metadata }: Deployment): Promise<CheckResult> {
  const served = await discover(ValidatingAdmissionPolicy);
  const policies = served ? await client.list(ValidatingAdmissionPolicy) : [];
  const bindings = served ? await client.list(ValidatingAdmissionPolicyBinding) : [];
  return evaluateGuards(metadata.namespace ?? '', policies, bindings);
}

/**
 * Checks that the admission policies which guard tenants are in force, and that they trust the controller.
 * @param namespace The namespace that the controller runs in.
 */
export function evaluateGuards(
  namespace: string,
  policies: readonly ValidatingAdmissionPolicy[],
  bindings: readonly ValidatingAdmissionPolicyBinding[],
): CheckResult {
  const wanted = tenantGuards({ namespace, registry: '', images: [] }).filter(
    ({ kind }) => kind === ValidatingAdmissionPolicy.kind,
  );
  const inForce = (name: string): ValidatingAdmissionPolicy | undefined =>
    bindings.some(({ spec }) => spec?.policyName === name && spec.validationActions?.includes('Deny'))
      ? policies.find(({ metadata }) => metadata.name === name)
      : undefined;
  const missing = wanted.map(({ metadata }) => metadata.name).filter((name) => !inForce(name));
  if (missing.length > 0) {
    const message = `Tenants are not guarded: the admission policies ${formatNames(missing)} are not in force.`;
    return fail(message, `${APPLY_AGAIN} With OLM, apply install/guards.yaml.`);
  }
  const trusts = (policy: object | undefined): boolean => JSON.stringify(policy).includes(controllerUser(namespace));
  if (wanted.filter(trusts).every(({ metadata }) => trusts(inForce(metadata.name)?.spec ?? {}))) {
    return pass("The tenants' guards are in force.");
  }
  const message = `The tenants' guards refuse a controller in ${namespace}, so it can make no tenant.`;
  return fail(message, "Install the controller in Platform's namespace, or set that prop and apply the guards again.");
}
