import { ApiObject, Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { z } from 'zod';
import { dnsLabel, text } from '../api/schema/fields';
import { type FieldError, findFieldErrors, formatFieldError } from '../api/schema/validation';
import { clusterKind } from '../api/v1/cluster/kind';
import type { NamedPolicy, PolicyDefinition, PolicyRule } from '../checks/policy';
import { buildAdmissionManifests } from '../checks/policy-admission';
import { checkWholeApp } from '../synth/app-checks';
import { mark } from '../synth/construct-tree';

export interface PolicyProps extends PolicyDefinition {
  /**
   * Also writes a ValidatingAdmissionPolicy, so that `kubectl` cannot get around the rules. It is cluster-wide, so
   * set this in the platform's repository alone.
   * @default false
   */
  readonly admission?: boolean;
}

const namespaceGlob = text(/^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$/, 63, {
  problem: 'is not the name of a namespace',
  fix: 'Use lower-case letters, digits and "-", and "*" for any text.',
});

const words = z.string().min(1);
const rule = z.strictObject({
  kind: words.describe('The kind of the objects to check, such as Deployment.'),
  field: words.describe('The field to blame, such as spec.replicas.'),
  holds: z.unknown().optional(),
  cel: words.optional(),
  problem: words.describe('What is wrong with the field, such as "must be at least 2".'),
  fix: words.describe('A sentence that says what to do.'),
});

const propsSchema = z.strictObject({
  rules: z.array(rule.describe('A rule, such as policyRules.backups().')).min(1),
  namespaces: z.array(namespaceGlob).min(1).optional(),
  severity: z.enum(['error', 'warning']).optional(),
  admission: z.boolean().optional(),
});

/**
 * Rules that synth checks the whole app against, wherever in the app the policy is declared. The id names the policy in
 * messages.
 */
export class Policy extends Construct {
  /**
   * The rules in force. There are none while the props are invalid.
   *
   * @internal
   */
  readonly definition: NamedPolicy;

  constructor(scope: Construct, id: string, props: PolicyProps) {
    super(scope, id);
    mark(this, 'Policy');
    checkWholeApp(this);
    const errors = findPolicyErrors(id, props ?? {}).map(formatFieldError);
    this.node.addValidation({ validate: () => errors });
    this.definition = errors.length > 0 ? { name: id, rules: [] } : { ...props, name: id };
    if (errors.length > 0 || !props.admission) return;

    const chart = new Chart(this, 'admission');
    for (const manifest of buildAdmissionManifests(this.definition))
      new ApiObject(chart, manifest.kind, { ...manifest });
  }
}

function findPolicyErrors(id: string, props: PolicyProps): FieldError[] {
  const errors = [...findFieldErrors(z.object({ id: dnsLabel }), { id }), ...findFieldErrors(propsSchema, props)];
  if (errors.length > 0) return errors;
  return props.rules.flatMap((each, index) => {
    const error = checkRule(each, props.admission === true);
    return error ? [{ ...error, field: `rules[${index}].${error.field}` }] : [];
  });
}

function checkRule({ kind, holds, cel }: PolicyRule, admission: boolean): FieldError | undefined {
  if (typeof holds !== 'function') {
    return { field: 'holds', value: holds, problem: 'must be a function', fix: 'Return whether the object complies.' };
  }
  if (!admission) return undefined;
  const apart = 'move the rule to a Policy without admission.';
  if (kind !== clusterKind.kind) {
    const problem = `is not ${clusterKind.kind}, the one kind that admission covers`;
    return { field: 'kind', value: kind, problem, fix: `Remove admission, or ${apart}` };
  }
  if (cel !== undefined) return undefined;
  return {
    field: 'cel',
    value: cel,
    problem: 'is required by admission',
    fix: `Write the rule in CEL too, or ${apart}`,
  };
}
