import type { KubeObject, ObjectKey } from '../../../../kube/objects';
import { Service } from '../../../../kube/resources';
import { CONTROLLER_NAME } from '../../../../lib/api/v1/names';
import type { PlatformSettings } from '../../../../lib/api/v1/platform/settings';
import type { Children, Concern, Manager, OptionalKind } from '../../../runtime';
import type { ObservedMonitors, Presence } from '../../model/observed';
import type { MonitoringKinds } from './kinds';
import { buildPlatformMonitors, type Monitors } from './manifests';

export function observeMonitors(children: Children, kinds: MonitoringKinds, key: ObjectKey): ObservedMonitors {
  const presence = <T extends KubeObject>({ cache, resource }: OptionalKind<T>): Presence =>
    !cache ? 'kindMissing' : children.get(resource, key) ? 'present' : 'absent';
  return { serviceMonitor: presence(kinds.serviceMonitors), rule: presence(kinds.rules) };
}

/**
 * Applies the ServiceMonitor and the PrometheusRule if their kinds are installed, or removes them if they are unwanted.
 */
export function buildMonitorConcerns(
  children: Children,
  kinds: MonitoringKinds,
  getMonitors: () => Monitors,
  wanted: boolean,
): Record<string, Concern> {
  const keep = async <T extends KubeObject>({ cache, resource }: OptionalKind<T>, object: T): Promise<void> => {
    if (cache) await (wanted ? children.apply(resource, object) : children.remove(resource, object.metadata));
  };
  return {
    'service-monitor': () => keep(kinds.serviceMonitors, getMonitors().serviceMonitor),
    'prometheus-rule': () => keep(kinds.rules, getMonitors().rule),
  };
}

/**
 * Maintains the controller's own monitors. They cannot be in Git, where a missing CRD would fail the platform's sync.
 * The controller's Service owns them, so they are deleted along with the platform.
 */
export function registerPlatformMonitors(manager: Manager, kinds: MonitoringKinds, settings: PlatformSettings): void {
  const monitors = buildPlatformMonitors(settings);
  manager
    .controller({
      resource: Service,
      selection: { namespace: settings.namespace, fieldSelector: `metadata.name=${CONTROLLER_NAME}` },
      async reconcile(run) {
        if (run.object.metadata.deletionTimestamp) return;
        return (await run.runConcerns(buildMonitorConcerns(run.children, kinds, () => monitors, true))).outcome;
      },
    })
    .ownIfInstalled(kinds.serviceMonitors)
    .ownIfInstalled(kinds.rules);
}
