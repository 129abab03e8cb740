import type { ObjectMeta } from '../../../../kube/objects';
import { clusterLabels, CONTROLLER_NAME, CONTROLLER_POD_LABELS } from '../../../../lib/api/v1/names';
import type { PlatformSettings } from '../../../../lib/api/v1/platform/settings';
import { buildChildMetadata } from '../../model/names';
import type { Plan } from '../../model/plan';
import { buildRuleGroup, PLATFORM_ALERTS } from './alerts';
import { DATABASE_ALERTS } from './database-alerts';
import type { PrometheusRule, ServiceMonitor } from './kinds';

type Settings = Pick<PlatformSettings, 'namespace' | 'monitoring'>;

export interface Monitors {
  readonly serviceMonitor: ServiceMonitor;
  readonly rule: PrometheusRule;
}

function withMonitoringLabels(metadata: ObjectMeta, { monitoring }: Settings): ObjectMeta {
  return { ...metadata, labels: { ...monitoring?.labels, ...metadata.labels } };
}

/** Of a cluster's Services, only the headless one has these ports. */
export function buildDatabaseMonitors(plan: Plan, settings: Settings): Monitors {
  const metadata = withMonitoringLabels(buildChildMetadata(plan, plan.name), settings);
  const ports = plan.spec.monitoring.exporterImage ? ['status', 'metrics'] : ['status'];
  const options = { database: plan, runbookUrl: settings.monitoring?.runbookUrl };
  return {
    serviceMonitor: {
      metadata,
      spec: {
        selector: { matchLabels: clusterLabels(plan.name) },
        targetLabels: ['cluster'],
        // A tenant chooses its images, so what they serve must not be able to pass for another namespace's.
        endpoints: ports.map((port) => ({ port, path: '/metrics', honorLabels: false })),
      },
    },
    rule: { metadata, spec: { groups: [buildRuleGroup('howdah-databases', DATABASE_ALERTS, options)] } },
  };
}

export function buildPlatformMonitors(settings: Settings): Monitors {
  const labels = { ...CONTROLLER_POD_LABELS };
  const metadata = withMonitoringLabels({ name: CONTROLLER_NAME, namespace: settings.namespace, labels }, settings);
  const options = { runbookUrl: settings.monitoring?.runbookUrl };
  return {
    serviceMonitor: {
      metadata,
      // The controller's metrics about a database carry that database's namespace, which must be kept.
      spec: {
        selector: { matchLabels: labels },
        endpoints: [{ port: 'metrics', path: '/metrics', honorLabels: true }],
      },
    },
    rule: { metadata, spec: { groups: [buildRuleGroup('howdah-platform', PLATFORM_ALERTS, options)] } },
  };
}
