import { formatAdvice } from '../api/schema/rules';
import { clusterKind } from '../api/v1/cluster/kind';
import { celLiteral, type Manifest } from '../platform/tenant-admission';
import { buildPolicyAdvice, type NamedPolicy, namespacePattern, type PolicyRule } from './policy';

const SAME_SPEC = 'oldObject != null && object.spec == oldObject.spec';
const same = (map: string): string => `object.metadata.?${map}.orValue({}) == oldObject.metadata.?${map}.orValue({})`;

/**
 * Builds a ValidatingAdmissionPolicy and its binding from a policy on databases. A database that is older than the
 * policy keeps working and can be deleted: only a change of its spec must comply.
 */
export function buildAdmissionManifests(policy: NamedPolicy): Manifest[] {
  const { name, namespaces, rules, severity } = policy;
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: `howdah-policy-${name}` };
  const inScope = namespaces && `request.namespace.matches(${celLiteral(namespacePattern(namespaces).source)})`;
  const spec = {
    failurePolicy: 'Fail',
    // The API server's defaults are written out, since this struct is atomic and Argo CD would otherwise report drift.
    matchConstraints: {
      matchPolicy: 'Equivalent',
      namespaceSelector: {},
      objectSelector: {},
      resourceRules: [
        {
          apiGroups: [clusterKind.group],
          apiVersions: ['*'],
          operations: ['CREATE', 'UPDATE'],
          resources: [clusterKind.plural],
          scope: '*',
        },
      ],
    },
    matchConditions: [
      ...(inScope ? [{ name: 'namespaces', expression: inScope }] : []),
      // Unchanged objects are skipped, so that even a rule which fails to evaluate cannot block the removal of a
      // finalizer.
      { name: 'changed', expression: `!(${SAME_SPEC} && ${same('labels')} && ${same('annotations')})` },
    ],
    validations: rules.map((rule) => buildValidation(policy, rule)),
  };
  const validationActions = [severity === 'warning' ? 'Warn' : 'Deny'];
  return [
    { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions },
    },
  ];
}

function buildValidation(policy: NamedPolicy, rule: PolicyRule): object {
  // `all` binds the name `object` to the old object, so the rule's own CEL checks the database as it was before.
  const brokenBefore = `![oldObject].all(object, ${rule.cel})`;
  return {
    expression: `(${rule.cel}) || (${SAME_SPEC} && ${brokenBefore})`,
    // The API server takes no line break in a message.
    message: `${rule.field}: ${formatAdvice(buildPolicyAdvice(policy, rule))}`.replace(/\s+/g, ' ').trim(),
    reason: 'Forbidden',
  };
}
