import { isDeepStrictEqual } from 'node:util';
import { version } from '../../package.json';
import { buildPortableVariables, type Installation, PACKAGE, type Release, RELEASE_NAME } from './installation';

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

/** Builds the objects that make OLM install the bundle, with the settings of this cluster's controller. */
export function buildSubscription(site: Installation, published: Installation, { channel }: Release): object[] {
  const { namespace, registry, imagePullSecrets } = site.settings;
  // The Subscription sets only the variables that differ, so that a later bundle can change the rest.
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
        // The catalog's pod runs in the platform's namespace, which enforces the restricted Pod Security level.
        grpcPodConfig: { securityContextConfig: 'restricted' },
      },
    },
    // An OperatorGroup with no target namespaces covers all namespaces.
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
