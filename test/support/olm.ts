import { parseManifests } from './synth';

/**
 * Builds the objects that OLM makes of a bundle and a Subscription, by the rules in OLM's source. This does not replace
 * a test with OLM. It only shows that the bundle holds all that the controller needs.
 */
export function buildOlmObjects(files: Record<string, string>): any[] {
  const { metadata, spec } = parseManifests(files['install/subscription.yaml']!).find(
    ({ kind }) => kind === 'Subscription',
  );
  const { namespace } = metadata;
  const objects = Object.entries(files)
    .filter(([name]) => name.startsWith('bundle/manifests/'))
    .flatMap(([, yaml]) => parseManifests(yaml));
  const csv = objects.find(({ kind }) => kind === 'ClusterServiceVersion');
  const { clusterPermissions, permissions, deployments } = csv.spec.install.spec;
  const rbac = 'rbac.authorization.k8s.io';
  const grant = (kind: string, { serviceAccountName: name, rules }: any): object[] => {
    const role = { name: `${csv.metadata.name}-${name}`, ...(kind === 'Role' && { namespace }) };
    return [
      { apiVersion: `${rbac}/v1`, kind, metadata: role, rules },
      {
        apiVersion: `${rbac}/v1`,
        kind: `${kind}Binding`,
        metadata: role,
        roleRef: { apiGroup: rbac, kind, name: role.name },
        subjects: [{ kind: 'ServiceAccount', name, namespace }],
      },
    ];
  };
  for (const container of deployments.flatMap((each: any) => each.spec.template.spec.containers)) {
    container.env = [...new Map([...container.env, ...spec.config.env].map((each) => [each.name, each])).values()];
  }
  return [
    ...objects
      .filter((object) => object !== csv)
      .map((object) =>
        /^(Cluster|Custom)/.test(object.kind) ? object : { ...object, metadata: { ...object.metadata, namespace } },
      ),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: permissions[0].serviceAccountName, namespace } },
    ...clusterPermissions.flatMap((each: any) => grant('ClusterRole', each)),
    ...permissions.flatMap((each: any) => grant('Role', each)),
    ...deployments.map(({ name, label, spec }: any) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels: label },
      spec,
    })),
  ];
}
