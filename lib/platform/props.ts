import { z } from 'zod';
import { optional } from '../api/schema/fields';
import { avoids, withRules } from '../api/schema/rules';
import { platformSettingsSchema } from '../api/v1/platform/settings';
import { leaderElectionField } from './leader-election';
import { tracingField } from './tracing';

const { namespace, controllerImage } = platformSettingsSchema.shape;

// `argocd-manager` is the account that `argocd cluster add` creates on a remote cluster.
const trustedUser = withRules(z.string().min(1), {
  ...avoids(/^system:serviceaccount:[^:]+:(.+-)?argocd-(application-controller|server|manager)$/),
  problem: "is Argo CD, which applies every team's manifests and so would let each lift its own guards",
  fix: 'Remove it, and set quota, network and access on the TenantNamespace.',
});

export const platformPropsSchema = platformSettingsSchema.extend({
  // The Platform construct enforces the restricted Pod Security level in this namespace, which would stop other pods in
  // a shared namespace.
  namespace: withRules(namespace.unwrap(), {
    ...avoids(/^(kube-.*|default|argocd)$/),
    problem: 'belongs to Kubernetes or Argo CD',
    fix: 'Give the controller a namespace of its own.',
  })
    .default(namespace.parse(undefined))
    .describe(namespace.description ?? ''),
  controllerImage: optional(
    controllerImage,
    controllerImage.description ?? '',
    "<registry>/controller:<this package's version>",
  ),
  trustedUsers: z
    .array(trustedUser)
    .default([])
    .describe("More users who may write a tenant's quota, network policies and bindings. Never name Argo CD here."),
  tracing: tracingField,
  leaderElection: leaderElectionField,
});
