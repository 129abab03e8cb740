import { exporterImageOf } from '../../../../lib/api/v1/cluster/monitoring';
import type { ClusterFeature } from '../../model/feature';
import { buildConditionEvent, findTurnedCondition, withOrder } from '../../model/status';
import { registerClusterMetrics } from './cluster-metrics';
import { EXPORTER_ANNOTATIONS, scrapePorts, withExporter } from './exporter';
import { watchMonitoringKinds } from './kinds';
import { buildDatabaseMonitors } from './manifests';
import { monitorConcerns, observeMonitors, registerPlatformMonitors } from './monitors';
import { EXPORTER_FAILING, monitoringConditions } from './status';

/** Prometheus: the exporter's container, the ServiceMonitors and alert rules, and the metrics of each database. */
export const monitoringFeature: ClusterFeature = {
  name: 'monitoring',
  conditionTypes: ['Monitored', EXPORTER_FAILING],
  configOrder: 40,
  setup({ manager, controller, caches, settings }) {
    const kinds = watchMonitoringKinds(manager);
    registerClusterMetrics(manager, caches.clusters);
    registerPlatformMonitors(manager, kinds, settings);
    controller.ownIfInstalled(kinds.serviceMonitors).ownIfInstalled(kinds.rules);
    return {
      observe: (run) => ({ monitors: observeMonitors(run.children, kinds, run.key) }),
      steps({ run, plan }) {
        const concerns = monitorConcerns(
          run.children,
          kinds,
          buildDatabaseMonitors(plan, settings),
          plan.spec.monitoring.enabled,
        );
        return Object.entries(concerns).map(([name, concern]) => ({
          name,
          at: 'after scaled-away-claims',
          needs: 'spec',
          run: concern,
        }));
      },
    };
  },
  plan: ({ plan, settings }) => ({ exporterImage: exporterImageOf(plan.spec.monitoring, settings.registry) }),
  podTemplate: ({ metadata, spec }, plan) => ({
    metadata: {
      ...metadata,
      annotations: { ...metadata.annotations, ...(plan.exporterImage && EXPORTER_ANNOTATIONS) },
    },
    spec: withExporter(spec, plan.spec, plan.exporterImage),
  }),
  headlessPorts: scrapePorts,
  instanceConfig: ({ plan }) => ({
    exporter: plan.exporterImage === undefined ? undefined : true,
    logLevel: plan.spec.monitoring.logLevel,
  }),
  status: ({ observed, plan }) => ({ conditions: monitoringConditions(observed, plan) }),
  events: (before, after) =>
    withOrder(
      10,
      buildConditionEvent('Warning', EXPORTER_FAILING, findTurnedCondition(before, after, EXPORTER_FAILING, true)),
    ),
};
