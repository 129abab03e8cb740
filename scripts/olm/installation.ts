import type { Deployment, EnvVar } from '../../kube/resources';
import { PLATFORM_SETTINGS_VARIABLE, type PlatformSettings } from '../../lib/api/v1/platform/settings';
import type { Manifest } from '../../lib/checks';
import { findPlatformSettings, isPlatformController } from '../../lib/checks/platform-settings';
import { version } from '../../package.json';

/** Tools that pin or mirror a bundle's images rewrite the variables with this prefix. */
export const IMAGE_VARIABLE = 'RELATED_IMAGE_CONTROLLER';

/** What one `Platform` has synthesized. */
export interface Installation {
  readonly manifests: readonly Manifest[];
  readonly controller: Deployment;
  readonly settings: PlatformSettings;
}

export function findInstallation(all: readonly Manifest[]): Installation {
  const manifests = all.filter(({ metadata }) => metadata.labels?.['app.kubernetes.io/part-of'] === 'howdah');
  const controller = manifests.find(isPlatformController);
  if (!controller) throw new Error("The controller's Deployment is missing. Synthesize an app that has a Platform.");
  const settings = findPlatformSettings([{ manifest: controller }]);
  if (!settings) throw new Error("The controller's settings cannot be read. Synthesize again with this version.");
  return { manifests, controller: controller as Deployment, settings };
}

/**
 * Returns the controller's variables, with two settings that the kubelet fills in. The namespace is one, because OLM
 * chooses it. The image is the other, because a Subscription outlives an upgrade, so a literal image would leave
 * databases on the old agent for ever.
 */
export function buildPortableVariables({ controller, settings }: Installation): EnvVar[] {
  const value = JSON.stringify({ ...settings, namespace: '$(POD_NAMESPACE)', controllerImage: `$(${IMAGE_VARIABLE})` });
  const variables = controller.spec?.template.spec?.containers[0]?.env ?? [];
  return variables.map((each) => (each.name === PLATFORM_SETTINGS_VARIABLE ? { ...each, value } : each));
}

export const PACKAGE = 'howdah';
export const RELEASE_NAME = `${PACKAGE}.v${version}`;

export interface Release {
  /** The versions of PostgreSQL that have an image, beside those of the catalog. */
  readonly postgresql: readonly string[];
  readonly channel: string;
  readonly provider: string;
}
