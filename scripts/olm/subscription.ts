import { isDeepStrictEqual } from 'node:util';
import { version } from '../../package.json';
import { type Installation, PACKAGE, buildPortableVariables, type Release, RELEASE_NAME } from './installation';

/** The start of a file-based catalog. `opm render` adds the bundle to it. */
export function buildCatalogEntries({ channel }: Release): object[] {
  return [
    { schema: 'olm.package', name: PACKAGE, defaultChannel: channel },
    {
      schema: 'olm.channel',
      package: PACKAGE,
      name: channel,
      entries: [{ name: RELEASE_NAME, skipRange: `<${version}` }],
    },
  ];
}

/** What has OLM install the bundle, with the settings of this cluster's controller. */
export function buildSubscription(site: Installation, published: Installation, { channel }: Release): object[] {
  const { namespace, registry, imagePullSecrets } = site.settings;
  // Only what differs, so that a later bundle can change the rest.
  const given = buildPortableVariables(published);
  const env = buildPortableVariables(site).filter((ours) => !given.some((theirs) => isDeepStrictEqual(ours, theirs)));
  const metadata = { name: PACKAGE, namespace };
  return [
    {
      apiVersion: 'operators.coreos.com/v1alpha1',
      kind: 'CatalogSource',
      metadata,
      spec: {
        sourceType: 'grpc',
        image: `${registry}/catalog:${version}`,
        ...(imagePullSecrets.length > 0 && { secrets: imagePullSecrets }),
        // Its pod runs in our namespace, which enforces that level.
        grpcPodConfig: { securityContextConfig: 'restricted' },
      },
    },
    // With no target namespaces, it covers all.
    { apiVersion: 'operators.coreos.com/v1', kind: 'OperatorGroup', metadata, spec: {} },
    {
      apiVersion: 'operators.coreos.com/v1alpha1',
      kind: 'Subscription',
      metadata,
      spec: {
        name: PACKAGE,
        channel,
        source: PACKAGE,
        sourceNamespace: namespace,
        config: { env },
      },
    },
  ];
}
