import type { V1FlowSchema, V1PriorityLevelConfiguration } from '@kubernetes/client-node';
import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import { CONTROLLER_NAME } from '../api/v1/names';
import { foundationAnnotations, IGNORE_EXTRANEOUS_ANNOTATIONS } from '../gitops/annotations';

const NAME = 'howdah-leases';

/**
 * Gives requests for Leases their own queues in the API server, so that an election does not wait behind other
 * workloads' requests. They do not join Kubernetes' own `leader-election` level, where a tenant could crowd out the
 * scheduler.
 */
export function addLeaseFlow(scope: Construct, platformNamespace: string): void {
  const apiVersion = 'flowcontrol.apiserver.k8s.io/v1';
  // These objects are never removed, since databases keep electing primaries after the platform is removed.
  const annotations = { ...foundationAnnotations(), ...IGNORE_EXTRANEOUS_ANNOTATIONS };
  const metadata = { name: NAME, annotations };
  const leases = { apiGroups: ['coordination.k8s.io'], resources: ['leases'] };
  new ApiObject(scope, 'lease-priority-level', {
    apiVersion,
    kind: 'PriorityLevelConfiguration',
    metadata,
    spec: {
      type: 'Limited',
      limited: {
        nominalConcurrencyShares: 10,
        lendablePercent: 0,
        limitResponse: { type: 'Queue', queuing: { queues: 64, handSize: 4, queueLengthLimit: 50 } },
      },
    },
  } satisfies V1PriorityLevelConfiguration);
  new ApiObject(scope, 'lease-flow-schema', {
    apiVersion,
    kind: 'FlowSchema',
    metadata,
    spec: {
      // This comes just before the built-in `service-accounts` at 9000, so that every more specific FlowSchema keeps
      // its requests.
      matchingPrecedence: 8900,
      priorityLevelConfiguration: { name: NAME },
      // A flood of requests from one tenant then fills only that tenant's queues.
      distinguisherMethod: { type: 'ByNamespace' },
      rules: [
        {
          subjects: [
            { kind: 'ServiceAccount', serviceAccount: { namespace: platformNamespace, name: CONTROLLER_NAME } },
          ],
          resourceRules: [{ ...leases, verbs: ['get', 'create', 'update'], namespaces: [platformNamespace] }],
        },
        {
          // Each database has a service account of its own, and a FlowSchema cannot select those by a label.
          subjects: [{ kind: 'Group', group: { name: 'system:serviceaccounts' } }],
          resourceRules: [{ ...leases, verbs: ['get', 'patch'], namespaces: ['*'] }],
        },
      ],
    },
  } satisfies V1FlowSchema);
}
