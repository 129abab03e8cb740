import { STRICT_ADVICE, SYSTEM_PRIORITY_PREFIX } from '../api/derive/strict-tenant';
import { DATABASE_GROUP } from '../api/v1/names';
import { NEWER_THAN_A_RELEASE } from '../gitops/annotations';
import { admissionPolicy, literal, type Manifest, podSpecOf } from './tenant-admission';

interface StrictRule {
  readonly name: string;
  /** Given CEL for an object, CEL for the list of its fields that break the rule, each as a message names it. */
  readonly breaches: (object: string) => string;
  readonly problem: string;
  readonly fix: string;
}

/**
 * Refuses in a tenant with `strict`, and warns of in any other, what takes from other tenants.
 *
 * @param tenantsFolder Where the platform's store keeps a folder for each namespace, if it has one.
 */
export function strictPolicies(tenantsFolder: string | undefined): Manifest[] {
  const scheduling = (object: string): string => `${object}.spec.?scheduling.orValue({})`;
  return [
    ...strictPolicy(
      'howdah-strict-workloads',
      {
        '': ['pods', 'pods/resize'],
        apps: ['deployments', 'statefulsets', 'daemonsets'],
        batch: ['jobs', 'cronjobs'],
      },
      [...schedulingRules(podSpecOf), NODE_NAME_RULE, requestRule('cpu'), requestRule('memory')],
    ),
    ...strictPolicy('howdah-strict-databases', { [DATABASE_GROUP]: ['postgresqlclusters'] }, [
      ...schedulingRules(scheduling),
      ...(tenantsFolder ? [destinationRule(tenantsFolder)] : []),
    ]),
  ];
}

function strictPolicy(name: string, resources: Record<string, string[]>, rules: readonly StrictRule[]): Manifest[] {
  const variables: Record<string, string> = {};
  const validations = rules.map((rule) => {
    // What an object already has passes, so that `strict` never blocks a scale-down or a finalizer's removal.
    variables[`${rule.name}Before`] = `oldObject == null ? [] : ${rule.breaches('dyn(oldObject)')}`;
    variables[rule.name] = `(${rule.breaches('dyn(object)')}).filter(each, !(each in variables.${rule.name}Before))`;
    const advice = ` ${rule.problem}. A tenant with spec.strict refuses that. ${rule.fix}`;
    return {
      expression: `size(variables.${rule.name}) == 0`,
      messageExpression: `string(variables.${rule.name}[0]) + ${literal(advice)}`,
    };
  });
  const operations = ['CREATE' as const, 'UPDATE' as const];
  return admissionPolicy({
    name,
    resources,
    operations,
    labelOn: 'namespace',
    variables,
    validations,
    strict: true,
  }).map((manifest) => ({ ...manifest, metadata: { ...manifest.metadata, annotations: NEWER_THAN_A_RELEASE } }));
}

function schedulingRules(specOf: (object: string) => string): StrictRule[] {
  return [
    {
      name: 'priority',
      breaches: (object) =>
        `[string(${specOf(object)}.?priorityClassName.orValue(''))]` +
        `.filter(name, name.startsWith(${literal(SYSTEM_PRIORITY_PREFIX)})).map(name, 'priorityClassName ' + name)`,
      ...STRICT_ADVICE.priority,
    },
    {
      name: 'toleration',
      breaches: (object) =>
        `${specOf(object)}.?tolerations.orValue([]).filter(t, t.?key.orValue('') == '').map(t, ` +
        `'A toleration' + (t.?effect.orValue('') == '' ? '' : ' of ' + string(t.effect)))`,
      ...STRICT_ADVICE.toleration,
    },
  ];
}

const NODE_NAME_RULE: StrictRule = {
  name: 'node',
  breaches: (object) =>
    `[string(${podSpecOf(object)}.?nodeName.orValue(''))].filter(name, name != '').map(name, 'nodeName ' + name)`,
  problem: 'passes the scheduler by, and so every taint that keeps pods off that node',
  fix: 'Use a nodeSelector.',
};

/** A request that is left out becomes the limit, or else the LimitRange's default. The API server writes any zero as 0. */
function requestRule(resource: 'cpu' | 'memory'): StrictRule {
  const amount = `c.?resources.?requests.?${resource}.orValue(c.?resources.?limits.?${resource}.orValue(''))`;
  return {
    name: resource,
    breaches: (object) =>
      `(${podSpecOf(object)}.containers + ${podSpecOf(object)}.?initContainers.orValue([]))` +
      `.filter(c, ${amount} == '0').map(c, 'The container ' + string(c.name))`,
    problem: `requests no ${resource}, so the quota does not count what it uses`,
    fix: `Set resources.requests.${resource} above 0.`,
  };
}

/** The same as `reachesOtherTenants`. The endpoint has no say, since a store can have many names. */
function destinationRule(folder: string): StrictRule {
  const path = `(d.endsWith('/') ? d : d + '/')`;
  const reaches =
    `${literal(folder)}.startsWith(${path}) || ` +
    `(d.startsWith(${literal(folder)}) && !${path}.startsWith(${literal(folder)} + request.namespace + '/'))`;
  return {
    name: 'destination',
    breaches: (object) =>
      ['backup', 'bootstrap.restore', 'standby']
        .map(
          (field) =>
            `[string(${object}.spec.?${field.replace('.', '.?')}.?destination.orValue(''))]` +
            `.filter(d, d != '' && (${reaches})).map(d, 'spec.${field}.destination ' + d)`,
        )
        .join(' + '),
    ...STRICT_ADVICE.destination,
  };
}
