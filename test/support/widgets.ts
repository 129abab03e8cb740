import type { Condition } from '../../controller/runtime';
import type { KubeObject, Resource } from '../../kube/objects';
import { CustomResourceDefinition, namespacedResource } from '../../kube/resources';
import { client } from './client';
import { eventually } from './eventually';
import { uniqueName } from './namespaces';

export interface Widget extends KubeObject {
  spec?: Record<string, any>;
  status?: { conditions?: Condition[]; seen?: unknown };
}

/** Installs a CRD for the tests of one file. No controller in the cluster knows the kind. */
export function useWidgets(): Resource<Widget> {
  const group = `${uniqueName('widgets')}.example.com`;
  const resource = namespacedResource<Widget>(`${group}/v1`, 'Widget', 'widgets');
  const metadata = { name: `widgets.${group}` };
  const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: anything, status: anything } } };
  beforeAll(async () => {
    const versions = [{ name: 'v1', served: true, storage: true, subresources: { status: {} }, schema }];
    const spec = { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions };
    await client.create(CustomResourceDefinition, { metadata, spec });
    await eventually(() => client.list(resource));
  });
  afterAll(() => client.delete(CustomResourceDefinition, metadata));
  return resource;
}
