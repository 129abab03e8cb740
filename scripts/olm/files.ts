import type { Manifest } from '../../lib/checks';
import { toYaml } from '../../lib/synth/yaml';
import { checkVersions } from '../image-builds';
import { buildBundleFiles, buildPublishedPlatform, getRoute } from './bundle';
import { findInstallation, type Release } from './installation';
import { buildCatalogEntries, buildSubscription } from './subscription';

/** All that `npm run olm` writes, by path, for the `Platform` among these synthesized objects. */
export function buildOlmFiles(manifests: readonly Manifest[], release: Release): Record<string, string> {
  check(release);
  const site = findInstallation(manifests);
  const published = buildPublishedPlatform(site.settings);
  const documents = (objects: readonly object[]): string => objects.map(toYaml).join('---\n');
  return {
    ...buildBundleFiles(published, release),
    'catalog/index.yaml': documents(buildCatalogEntries(release)),
    'install/guards.yaml': documents(site.manifests.filter((manifest) => getRoute(manifest) === 'beside')),
    'install/subscription.yaml': documents(buildSubscription(site, published, release)),
  };
}

function check({ postgresql, channel, provider }: Release): void {
  checkVersions(postgresql);
  if (!/^[a-z0-9][a-z0-9.-]*$/.test(channel)) {
    throw new Error(`--channel "${channel}" must be one name in lower case, such as alpha or stable-v1.`);
  }
  if (!provider.trim()) throw new Error('--provider is empty. Name who publishes the bundle.');
}
