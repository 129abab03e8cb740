import { z } from 'zod';
import { dnsLabel, optional, section, text } from '../api/schema/fields';
import { avoids, withRules } from '../api/schema/rules';
import { ARGO_KINDS, isAmong, TENANT_GUARDS } from './team-kinds';

export const IN_CLUSTER = 'https://kubernetes.default.svc';

const repoUrl = withRules(
  text(/^((https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)\S+$/, 2048, {
    problem: 'is not the URL of a Git repository',
    fix: 'Write it like https://git.example.com/platform.git.',
  }),
  {
    ...avoids(/^\w+:\/\/[^/@]*:[^/@]*@/),
    problem: 'holds a password, which would be committed',
    fix: 'Give the credentials to Argo CD in a repository Secret.',
  },
  {
    ...avoids(/\*/),
    problem: 'holds a wildcard, with which its project would take other repositories too',
    fix: 'Name one repository.',
  },
);

const folder = withRules(z.string().min(1), {
  ...avoids(/^\/|(^|\/)\.\.(\/|$)/),
  problem: 'must lie inside the repository',
  fix: 'Write it from the top of the repository, like dist.',
});

const destination = withRules(
  z.strictObject({
    server: optional(z.string().min(1), "The URL of the cluster's API server.", "Argo CD's own cluster"),
    name: optional(z.string().min(1), "The cluster's name in Argo CD, in place of `server`."),
  }),
  {
    holds: (self) => self.server === undefined || self.name === undefined,
    cel: '!has(self.server) || !has(self.name)',
    field: 'name',
    problem: 'cannot be set together with server',
    fix: 'Remove one of the two.',
  },
);

const revision = z.string().min(1).default('HEAD').describe('The branch, tag or commit to follow.');
const path = optional(
  folder,
  'The folder of the synthesized files in that repository.',
  'dist, or dist/<environment> if this app has an environment',
);

const NEVER_GRANTED = [...TENANT_GUARDS, ...ARGO_KINDS];

const extraKind = withRules(
  z.strictObject({
    group: text(/^[a-z0-9.-]*$/, 253, {
      problem: 'is not an API group',
      fix: 'Write it with no version or wildcard, like kafka.strimzi.io.',
    }).describe("The API group. Kubernetes' core group is the empty string."),
    kind: text(/^[A-Z][A-Za-z0-9]*$/, 63, {
      problem: 'is not a kind',
      fix: 'Write it as in a manifest, with no wildcard, like KafkaTopic.',
    }).describe('The kind, which must be namespaced.'),
  }),
  {
    holds: (self) => !isAmong(NEVER_GRANTED, self),
    cel: `!(self.group + '/' + self.kind in ${JSON.stringify(NEVER_GRANTED.map(({ group, kind }) => `${group}/${kind}`))})`,
    field: 'kind',
    problem: 'would let the team out of its tenant',
    fix: 'Remove it. Quota, network and access are set on the TenantNamespace.',
  },
);

const namespaces = z.array(dnsLabel).min(1);
const extraKinds = z
  .array(extraKind)
  .default([])
  .describe(
    "What the team may deploy beside workloads, their configuration and databases, such as an operator's kinds.",
  );

/** What a team's Argo CD project grants. */
export const teamGrantSchema = z.strictObject({ namespaces, extraKinds });

const team = z.strictObject({
  name: dnsLabel.describe("The team's name. Its project and its Application are <prefix>-team-<name>."),
  repoUrl: repoUrl.describe("The team's Git repository."),
  revision,
  path,
  namespaces: optional(namespaces, 'The tenants that the team may deploy to.', "the team's name"),
  extraKinds,
});

export const gitOpsPropsSchema = z.strictObject({
  repoUrl: repoUrl.describe('The Git repository that the synthesized files are committed to.'),
  revision,
  path,
  destination: section(destination, 'The Kubernetes cluster to deploy to.'),
  syncPolicy: section(
    z.strictObject({
      automated: z.boolean().default(true).describe('Whether a commit is applied without a manual sync.'),
      prune: z.boolean().default(true).describe('Whether an automated sync deletes what was removed from Git.'),
      selfHeal: z.boolean().default(true).describe('Whether an automated sync undoes changes made by hand.'),
    }),
    'How Argo CD follows the repository.',
  ),
  teams: z
    .array(team)
    .default([])
    .describe(
      'Teams with a repository of their own. Each gets a project that is confined to it and to its namespaces.',
    ),
  argoNamespace: dnsLabel.default('argocd').describe('The namespace that Argo CD runs in.'),
  prefix: dnsLabel.default('howdah').describe('What the names of the projects and Applications start with.'),
  healthChecks: z
    .boolean()
    .default(true)
    .describe('Whether to add the health checks to argocd-cm. Only one Application may write that ConfigMap.'),
});

export type Team = z.output<typeof team>;

export interface GitOpsSettings extends z.output<typeof gitOpsPropsSchema> {
  /** The folder for each `path` that is unset. */
  readonly defaultPath: string;
}
