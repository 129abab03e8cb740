import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import type { CustomResourceDefinition } from '../api/schema/kind';
import { foundationAnnotations } from '../gitops/annotations';

// What is synced before a controller, and stays when it is removed.

export function addControllerNamespace(scope: Construct, name: string): void {
  new ApiObject(scope, 'namespace', {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: {
      name,
      labels: { 'pod-security.kubernetes.io/enforce': 'restricted' },
      annotations: foundationAnnotations(),
    },
  });
}

export function addDefinition(scope: Construct, crd: CustomResourceDefinition): void {
  // Deleting a CRD deletes every object of its kind, and a large one does not fit a client-side apply.
  const annotations = foundationAnnotations('ServerSideApply=true');
  new ApiObject(scope, crd.metadata.name, { ...crd, metadata: { ...crd.metadata, annotations } });
}
