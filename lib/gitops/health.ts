import { IGNORED_BY_ARGO } from '../api/derive/health';
import { clusterKind } from '../api/v1/cluster/kind';
import { tenantKind } from '../api/v1/tenant/kind';
import { foundationAnnotations } from './annotations';

export const ARGO_CONFIG_MAP = 'argocd-cm';

// The health check, in Lua. Argo CD runs the script without Lua's string library.
const SCRIPT = `local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end
local function health(state, name)
  local condition = conditions[name] or {}
  return { status = state, message = condition.message or condition.reason or "Waiting for the Howdah controller" }
end

if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the Howdah controller to see the latest spec" }
end
if obj.spec ~= nil and obj.spec.paused == true then
  return { status = "Suspended", message = "spec.paused is set: no changes and no failover" }
end
if holds("ReconciliationFailed") then
  return health("Degraded", "ReconciliationFailed")
end
if status.phase == "Failed" then
  return health("Degraded", "Ready")
end
if status.phase == "Succeeded" then
  return health("Suspended", "Ready")
end
local ignored = { ${IGNORED_BY_ARGO.map((reason) => `${reason} = true`).join(', ')} }
if holds("Degraded") and not ignored[conditions.Degraded.reason or ""] then
  return health("Degraded", "Degraded")
end
if holds("Progressing") then
  return health("Progressing", "Progressing")
end
if holds("Ready") then
  return health("Healthy", "Ready")
end
if conditions.Progressing ~= nil and conditions.Ready ~= nil and conditions.Ready.status == "False" then
  return health("Degraded", "Ready")
end
return health("Progressing", "Ready")
`;

/** The keys of `argocd-cm` that teach Argo CD when a database or a tenant is healthy. */
export function argoHealthChecks(): Record<string, string> {
  return Object.fromEntries(
    [clusterKind, tenantKind].map(({ group, kind }) => [`resource.customizations.health.${group}_${kind}`, SCRIPT]),
  );
}

/** A ConfigMap with only Howdah's keys, to be applied server-side over Argo CD's own ConfigMap. */
export function healthChecksManifest(argoNamespace: string): object {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: ARGO_CONFIG_MAP,
      namespace: argoNamespace,
      annotations: {
        ...foundationAnnotations('ServerSideApply=true'),
        // The kubectl inside Argo CD has its own migration to server-side apply, which no option turns off. It finds
        // the field manager that owns this annotation, takes over that manager's keys and labels, and then drops them.
        // If Howdah owns the annotation, the migration finds no other manager.
        'kubectl.kubernetes.io/last-applied-configuration': '',
      },
    },
    data: argoHealthChecks(),
  };
}
