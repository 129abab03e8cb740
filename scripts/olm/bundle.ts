import { App } from 'cdk8s';
import { Platform } from '../../lib';
import { CONTROLLER_NAME } from '../../lib/api/v1/names';
import type { PlatformSettings } from '../../lib/api/v1/platform/settings';
import type { Manifest } from '../../lib/checks';
import { toYaml } from '../../lib/synth/yaml';
import { findInstallation, type Installation, PACKAGE, type Release } from './installation';
import { buildServiceVersion } from './service-version';

/**
 * How each kind that `Platform` synthesizes reaches a cluster. OLM refuses a bundle with a kind that it does not know.
 */
const ROUTES: Record<string, 'file' | 'service-version' | 'beside'> = {
  CustomResourceDefinition: 'file',
  ClusterRole: 'file',
  Service: 'file',
  PodDisruptionBudget: 'file',
  Deployment: 'service-version',
  ServiceAccount: 'service-version',
  ClusterRoleBinding: 'service-version',
  Role: 'service-version',
  RoleBinding: 'service-version',
  Namespace: 'beside',
  ValidatingAdmissionPolicy: 'beside',
  ValidatingAdmissionPolicyBinding: 'beside',
  FlowSchema: 'beside',
  PriorityLevelConfiguration: 'beside',
};

export function getRoute({ kind, metadata }: Manifest): (typeof ROUTES)[string] {
  const route = kind === 'ClusterRole' && metadata.name === CONTROLLER_NAME ? 'service-version' : ROUTES[kind];
  if (route) return route;
  throw new Error(`Platform holds the ${kind} ${metadata.name}, which has no place in a bundle. Move it to a chart.`);
}

/** A bundle can be published, so it takes only the image settings and the namespace from a cluster's settings. */
export function buildPublishedPlatform(site: PlatformSettings): Installation {
  const { registry, namespace, controllerImage, imagePullSecrets, postgresqlImage, catalog } = site;
  const props = {
    clusterName: 'default',
    registry,
    namespace,
    controllerImage,
    imagePullSecrets,
    postgresqlImage,
    catalog,
  };
  return findInstallation(new Platform(new App(), 'platform', props).toJson() as Manifest[]);
}

/** A bundle in the format registry+v1, by path. */
export function buildBundleFiles(platform: Installation, release: Release): Record<string, string> {
  const annotations = {
    'operators.operatorframework.io.bundle.mediatype.v1': 'registry+v1',
    'operators.operatorframework.io.bundle.manifests.v1': 'manifests/',
    'operators.operatorframework.io.bundle.metadata.v1': 'metadata/',
    'operators.operatorframework.io.bundle.package.v1': PACKAGE,
    'operators.operatorframework.io.bundle.channels.v1': release.channel,
    'operators.operatorframework.io.bundle.channel.default.v1': release.channel,
  };
  const csv = buildServiceVersion(platform, release);
  return {
    [`bundle/manifests/${PACKAGE}.clusterserviceversion.yaml`]: toYaml(csv),
    ...Object.fromEntries(
      platform.manifests.filter((manifest) => getRoute(manifest) === 'file').map(buildManifestFile),
    ),
    'bundle/metadata/annotations.yaml': toYaml({ annotations }),
    'bundle.Dockerfile': [
      'FROM scratch',
      ...Object.entries(annotations).map(([name, value]) => `LABEL ${name}=${value}`),
      'COPY bundle/manifests /manifests/',
      'COPY bundle/metadata /metadata/\n',
    ].join('\n'),
  };
}

/** Builds a manifest's file, without the namespace, which OLM sets, and the annotations, which are for Argo CD. */
function buildManifestFile({ metadata: { name, labels }, apiVersion, kind, ...rest }: Manifest): [string, string] {
  const file = `bundle/manifests/${name.replace(':', '-')}.${kind.toLowerCase()}.yaml`;
  return [file, toYaml({ apiVersion, kind, metadata: { name, labels }, ...rest })];
}
