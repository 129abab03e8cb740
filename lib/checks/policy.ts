import { getValueAt } from '../api/schema/field-path';
import type { Advice } from '../api/schema/rules';
import type { Declared, Finding, Manifest, Severity } from './declared';

/** One thing that a policy asks of every object of a kind. */
export interface PolicyRule extends Advice {
  /** The kind of the objects to check, such as `PostgreSQLCluster` or `Deployment`. */
  readonly kind: string;
  /** The field that a violation is reported on, such as `spec.instances`. */
  readonly field: string;
  /** Whether the object complies. `all` is every object that is declared beside it. */
  readonly holds: (manifest: Manifest, all: readonly Manifest[]) => boolean;
  /**
   * The same rule in CEL, which a policy with `admission` requires. Only rules about databases use it. The database is
   * `object`, with no defaults filled in.
   */
  readonly cel?: string;
}

/** What a platform team asks of the objects in some namespaces. It is plain data, to be shared as code. */
export interface PolicyDefinition {
  /** The rules, all of which must hold. `policyRules` has ready-made ones. */
  readonly rules: readonly PolicyRule[];
  /**
   * The namespaces that the policy applies to. `*` stands for any text, as in `prod-*`. A tenant counts as being in its
   * own namespace.
   * @default all
   */
  readonly namespaces?: readonly string[];
  /**
   * An error fails synth, while a warning is only printed.
   * @default 'error'
   */
  readonly severity?: Severity;
}

export interface NamedPolicy extends PolicyDefinition {
  readonly name: string;
}

/**
 * Builds a pattern that matches the namespaces, in the syntax that JavaScript and RE2 share. A namespace's name holds
 * no character that needs escaping.
 */
export function namespacePattern(namespaces: readonly string[]): RegExp {
  return new RegExp(`^(${namespaces.map((name) => name.replace(/\*+/g, '.*')).join('|')})$`);
}

export function buildPolicyAdvice({ name }: NamedPolicy, { problem, fix }: PolicyRule): Advice {
  return { problem: `${problem}, by the policy ${name}`, fix };
}

export function findPolicyViolations(policy: NamedPolicy, declared: readonly Declared[]): Finding[] {
  const { rules, namespaces, severity = 'error' } = policy;
  const pattern = namespaces && namespacePattern(namespaces);
  const all = declared.map(({ manifest }) => manifest);
  return declared.flatMap((at) => {
    const { kind, metadata } = at.manifest;
    const namespace = kind === 'TenantNamespace' || kind === 'Namespace' ? metadata.name : metadata.namespace;
    // An object with no namespace could be applied to any namespace, so the policy applies to it.
    if (pattern && namespace !== undefined && !pattern.test(namespace)) return [];
    return rules.flatMap((rule) => {
      const advice = rule.kind === kind && evaluateRule(policy, rule, at.manifest, all);
      const { field } = rule;
      return advice ? [{ severity, at, field, value: getValueAt(at.manifest, field.split('.')), ...advice }] : [];
    });
  });
}

/** A rule that throws counts as violated. The error is caught so that the app's other errors are still reported. */
function evaluateRule(
  policy: NamedPolicy,
  rule: PolicyRule,
  manifest: Manifest,
  all: readonly Manifest[],
): Advice | undefined {
  try {
    return rule.holds(manifest, all) ? undefined : buildPolicyAdvice(policy, rule);
  } catch (error) {
    const problem = `could not be checked, since a rule of the policy ${policy.name} threw ${String(error)}`;
    return { problem, fix: 'Correct that rule.' };
  }
}
