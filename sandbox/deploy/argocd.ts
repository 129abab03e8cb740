import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { credentialFiles } from '../credentials';
import { applyObjects, kubectl } from '../kubectl';
import type { Sandbox } from '../settings';
import { connectToSupervisor } from '../supervisor/api';
import { waitFor } from '../wait';
import { ensureRepository } from './repository';

export const ARGOCD_NAMESPACE = 'argocd';
const namespace = ARGOCD_NAMESPACE;

/** The Argo CD binary comes without manifests. Its CRDs need no schema, since Argo CD validates its own objects. */
function buildSchemalessCrd(kind: string, shortName: string, columns: Record<string, string> = {}): object {
  const plural = `${kind.toLowerCase()}s`;
  const version = {
    name: 'v1alpha1',
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    additionalPrinterColumns: Object.entries(columns).map(([name, jsonPath]) => ({ name, jsonPath, type: 'string' })),
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.argoproj.io` },
    spec: {
      group: 'argoproj.io',
      scope: 'Namespaced',
      names: { kind, plural, shortNames: [shortName] },
      versions: [version],
    },
  };
}

/**
 * The health check of Argo CD 3.4 reports a CRD as degraded just before the API server establishes it, which fails the
 * sync that created the CRD. This check waits instead, and still reports an invalid CRD as degraded.
 */
const CRD_HEALTH_CHECK = `local conditions = {}
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type .. "=" .. condition.status] = condition.message or condition.type
end
local fault = conditions["NamesAccepted=False"] or conditions["NonStructuralSchema=True"]
if fault ~= nil then
  return { status = "Degraded", message = fault }
end
if conditions["Established=True"] ~= nil and obj.metadata.deletionTimestamp == nil then
  return { status = "Healthy" }
end
return { status = "Progressing", message = "The CRD is being established or deleted" }
`;

function buildInstallation({ layout }: Sandbox): object[] {
  const metadata = (name: string): object => ({ name, namespace, labels: { 'app.kubernetes.io/part-of': 'argocd' } });
  // The key is derived instead of random, so that applying the Secret again changes nothing.
  const secretKey = createHash('sha256')
    .update(readFileSync(credentialFiles(layout).key))
    .digest('base64');
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    buildSchemalessCrd('Application', 'app', { Sync: '.status.sync.status', Health: '.status.health.status' }),
    buildSchemalessCrd('AppProject', 'appproj'),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: metadata('argocd-cm'),
      data: { 'resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition': CRD_HEALTH_CHECK },
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('argocd-cmd-params-cm') },
    { apiVersion: 'v1', kind: 'Secret', metadata: metadata('argocd-secret'), data: { 'server.secretkey': secretKey } },
  ];
}

const defaultProject = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AppProject',
  metadata: { name: 'default', namespace },
  spec: {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  },
};

/** Installs Argo CD's CRDs and settings, and starts its daemons and the Git server. */
export async function startArgoCd(sandbox: Sandbox): Promise<void> {
  const supervisor = connectToSupervisor(sandbox.layout);
  await ensureRepository(sandbox.layout);
  await supervisor.start('git', 'redis', 'argocd-repo-server');
  await waitFor("Argo CD's settings to apply", () => applyObjects(sandbox, buildInstallation(sandbox)));
  await waitFor("Argo CD's CRDs", async () => {
    await applyObjects(sandbox, [defaultProject]);
    await kubectl(sandbox, ['get', 'applications.argoproj.io', '-n', namespace]);
  });
  await supervisor.start('argocd-application-controller');
}
