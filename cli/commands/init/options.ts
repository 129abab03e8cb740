import type { z } from 'zod';
import { dnsLabel } from '../../../lib/api/schema/fields';
import { type FieldError, findFieldErrors } from '../../../lib/api/schema/validation';
import { DEFAULT_PLATFORM_NAMESPACE } from '../../../lib/api/v1/names';
import { platformSettingsSchema } from '../../../lib/api/v1/platform/settings';
import { isReservedNamespace } from '../../../lib/api/v1/tenant/names';
import { gitOpsPropsSchema } from '../../../lib/gitops/props';
import { buildClusterName } from './platform-files';

export interface InitOptions {
  readonly namespace?: string;
  readonly package?: string;
  readonly environments?: readonly string[];
  /** Whether to write a platform team's repository. The options below apply only then. */
  readonly platform?: boolean;
  readonly clusterName?: string;
  readonly registry?: string;
  readonly repoUrl?: string;
  readonly argoNamespace?: string;
}

export const DEFAULT_ARGO_NAMESPACE = gitOpsPropsSchema.shape.argoNamespace.parse(undefined);

interface PlatformOption {
  readonly name: 'clusterName' | 'registry' | 'repoUrl' | 'argoNamespace';
  readonly flag: string;
  /** The schema of the prop that takes the value, so that synth accepts whatever init accepts. */
  readonly schema: z.ZodType;
  /** What to tell somebody who left a required option out. */
  readonly whenMissing?: string;
}

const PLATFORM_OPTIONS: readonly PlatformOption[] = [
  {
    name: 'clusterName',
    flag: '--cluster-name',
    schema: platformSettingsSchema.shape.clusterName,
    whenMissing: 'Name the Kubernetes cluster, like prod. The name keeps the backups of several clusters apart.',
  },
  {
    name: 'registry',
    flag: '--registry',
    schema: platformSettingsSchema.shape.registry,
    whenMissing: "Say where to push Howdah's image, like registry.example.com/howdah.",
  },
  {
    name: 'repoUrl',
    flag: '--repo-url',
    schema: gitOpsPropsSchema.shape.repoUrl,
    whenMissing: 'Say where Argo CD will read this repository, like https://git.example.com/platform.git.',
  },
  { name: 'argoNamespace', flag: '--argo-namespace', schema: dnsLabel },
];

/**
 * Validates the options of `howdah init`.
 * @param namespace The tenant that `-n` names, or else the default tenant.
 */
export function findOptionProblems(options: InitOptions, namespace: string): FieldError[] {
  const { environments = [] } = options;
  return [
    ...findTenantProblems(options, namespace),
    ...environments.flatMap((value, index) =>
      environments.indexOf(value) < index
        ? [{ field: '--environments', value, problem: 'is listed twice', fix: 'Remove one.' }]
        : checkValue('--environments', dnsLabel, value),
    ),
    ...(options.platform ? findPlatformProblems(options) : findMisplacedOptions(options)),
  ];
}

function checkValue(field: string, schema: z.ZodType, value: string): FieldError[] {
  return findFieldErrors(schema, value).map((problem) => ({ ...problem, field }));
}

function findTenantProblems({ platform, argoNamespace }: InitOptions, namespace: string): FieldError[] {
  const isTaken = platform && [DEFAULT_PLATFORM_NAMESPACE, argoNamespace].includes(namespace);
  const reserved = { field: 'namespace', value: namespace, problem: "cannot be a tenant's", fix: '' };
  const advice = platform
    ? 'Name another example tenant with -n.'
    : "Name your tenant with -n; the default is the folder's name.";
  return (isTaken || isReservedNamespace(namespace) ? [reserved] : checkValue('namespace', dnsLabel, namespace)).map(
    (problem) => ({ ...problem, fix: `${problem.fix} ${advice}`.trim() }),
  );
}

function findMisplacedOptions(options: InitOptions): FieldError[] {
  return PLATFORM_OPTIONS.filter(({ name }) => options[name] !== undefined).map(({ flag }) => ({
    field: flag,
    value: undefined,
    problem: "is only for a platform's repository",
    fix: 'Add --platform, or remove it.',
  }));
}

function findPlatformProblems(options: InitOptions): FieldError[] {
  const problems = PLATFORM_OPTIONS.flatMap(({ name, flag, schema, whenMissing }): FieldError[] => {
    const value = options[name];
    if (value === undefined) {
      return whenMissing ? [{ field: flag, value, problem: 'is required with --platform', fix: whenMissing }] : [];
    }
    // Mask a password in the value, so that it does not end up in the terminal or in a CI log.
    return checkValue(flag, schema, value).map((problem) => ({
      ...problem,
      value: value.replace(/((?::\/\/|^)[^/@:]*):[^/]*@/, '$1:***@'),
    }));
  });
  if (problems.length > 0) return problems;
  const { clusterName = '', environments = [] } = options;
  return environments
    .filter((name) => findFieldErrors(dnsLabel, name).length === 0)
    .flatMap((name) => checkValue('--cluster-name with --environments', dnsLabel, buildClusterName(clusterName, name)));
}
