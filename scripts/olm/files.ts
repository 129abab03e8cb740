import type { Manifest } from '../../lib/checks';
import { platformSettingsIn } from '../../lib/checks/platform-settings';
import { toYaml } from '../../lib/synth/yaml';
import { checkVersions } from '../image-builds';
import { bundleFiles, routeOf } from './bundle';
import { controllerIn, type Release } from './release';
import { catalogEntries, subscription } from './subscription';

/** All that `npm run olm` writes, by path, for the `Platform` among these synthesized objects. */
export function olmFiles(manifests: readonly Manifest[], release: Release): Record<string, string> {
  check(release);
  const controller = controllerIn(manifests);
  const settings = platformSettingsIn(manifests.map((manifest) => ({ source: '', manifest })));
  if (!settings) throw new Error("The controller's settings cannot be read. Synthesize again with this version.");
  const platform = manifests.filter(({ metadata }) => metadata.labels?.['app.kubernetes.io/part-of'] === 'howdah');
  const documents = (objects: readonly object[]): string => objects.map(toYaml).join('---\n');
  return {
    ...bundleFiles(settings, release),
    'catalog/index.yaml': documents(catalogEntries(release)),
    'install/guards.yaml': documents(platform.filter((manifest) => routeOf(manifest) === 'beside')),
    'install/subscription.yaml': documents(subscription(controller, settings, release)),
  };
}

function check({ postgresql, channel, provider }: Release): void {
  checkVersions(postgresql);
  if (!/^[a-z0-9][a-z0-9.-]*$/.test(channel)) {
    throw new Error(`--channel "${channel}" must be one name in lower case, such as alpha or stable-v1.`);
  }
  if (!provider.trim()) throw new Error('--provider is empty. Name who publishes the bundle.');
}
