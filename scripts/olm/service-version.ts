import type { Role } from '../../kube/resources';
import { backupKind } from '../../lib/api/v1/backup';
import { clusterKind } from '../../lib/api/v1/cluster/kind';
import { KINDS } from '../../lib/api/v1/kinds';
import { CONTROLLER_NAME } from '../../lib/api/v1/names';
import { type PlatformSettings, resolveCatalogImage } from '../../lib/api/v1/platform/settings';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { MIN_KUBERNETES } from '../../lib/api/v1/versions';
import { description, version } from '../../package.json';
import { buildPortableVariables, IMAGE_VARIABLE, type Installation, type Release, RELEASE_NAME } from './installation';

const EXAMPLES = [
  { kind: tenantKind, name: 'billing', spec: { quota: { cpu: '16', memory: '64Gi' } } },
  { kind: clusterKind, name: 'billing-db', spec: { instances: 3, version: '16', storage: { size: '10Gi' } } },
  { kind: backupKind, name: 'before-migration', spec: { cluster: 'billing-db' } },
].map(({ kind: { apiVersion, kind }, name, spec }) => ({ apiVersion, kind, metadata: { name }, spec }));

const ABOUT = `${description}.

A bundle cannot hold admission policies, so **tenants are not guarded until you apply them**. They are in
\`install/guards.yaml\`, which is generated with this bundle. The platform's settings, such as the default backup store,
come from the Subscription in \`install/subscription.yaml\`.
`;

/**
 * Builds the ClusterServiceVersion, which holds the controller's Deployment and its two roles. OLM creates the service
 * account and the bindings.
 */
export function buildServiceVersion(platform: Installation, release: Release): object {
  const { manifests, settings } = platform;
  const buildPermissions = (roleKind: string): object[] =>
    manifests
      .filter(({ kind, metadata }) => kind === roleKind && metadata.name === CONTROLLER_NAME)
      .map((role) => ({ serviceAccountName: CONTROLLER_NAME, rules: (role as Role).rules }));
  return {
    apiVersion: 'operators.coreos.com/v1alpha1',
    kind: 'ClusterServiceVersion',
    metadata: {
      name: RELEASE_NAME,
      annotations: {
        'alm-examples': JSON.stringify(EXAMPLES),
        capabilities: 'Full Lifecycle',
        categories: 'Database',
        containerImage: settings.controllerImage,
        description,
        'operatorframework.io/suggested-namespace': settings.namespace,
      },
    },
    spec: {
      displayName: 'Howdah',
      description: ABOUT,
      version,
      minKubeVersion: `${MIN_KUBERNETES}.0`,
      provider: { name: release.provider },
      keywords: ['postgresql', 'database', 'gitops', 'multi-tenancy'],
      // The controller watches every namespace, and creates those of tenants.
      installModes: ['OwnNamespace', 'SingleNamespace', 'MultiNamespace', 'AllNamespaces'].map((type) => ({
        type,
        supported: type === 'AllNamespaces',
      })),
      customresourcedefinitions: {
        owned: KINDS.map(({ definition: { plural, group, version, kind, description } }) => ({
          name: `${plural}.${group}`,
          version,
          kind,
          displayName: kind,
          description,
        })),
      },
      install: {
        strategy: 'deployment',
        spec: {
          clusterPermissions: buildPermissions('ClusterRole'),
          permissions: buildPermissions('Role'),
          deployments: [buildDeploymentEntry(platform)],
        },
      },
      relatedImages: relatedImages(settings, release),
    },
  };
}

function buildDeploymentEntry(platform: Installation): object {
  const { metadata, spec } = structuredClone(platform.controller);
  const [container] = spec?.template.spec?.containers ?? [];
  // A variable can refer only to earlier ones, and OLM keeps this order when a Subscription overrides one.
  const image = { name: IMAGE_VARIABLE, value: platform.settings.controllerImage };
  if (container) container.env = [image, ...buildPortableVariables(platform)];
  return { name: metadata.name, label: metadata.labels, spec };
}

function relatedImages(settings: PlatformSettings, { postgresql }: Release): object[] {
  const versions = [...new Set([...postgresql, ...Object.keys(settings.catalog)])].sort();
  return [
    { name: 'controller', image: settings.controllerImage },
    ...versions.map((each) => ({ name: `postgresql-${each}`, image: resolveCatalogImage(settings, each) })),
  ];
}
