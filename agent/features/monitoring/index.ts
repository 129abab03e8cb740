import { attemptTask } from '../../postgres/instance-reconciler';
import type { AgentFeature } from '../../supervisor/feature';
import { deriveExporterPassword, ExporterRole, writeExporterPassword } from './exporter-login';
import { MetricsScraper } from './metrics';

/** Serves the instance's own metrics, and keeps the exporter's login. */
export const monitoringFeature: AgentFeature = {
  name: 'monitoring',
  phase: 'pod',
  create(context) {
    const metrics = new MetricsScraper(context);
    const role = new ExporterRole();
    return {
      metrics: () => metrics.collect(),
      onConfigured() {
        const { exporterDir } = context.environment;
        const credentials = context.getInstance()?.configuration.credentials;
        if (exporterDir && credentials) writeExporterPassword(exporterDir, deriveExporterPassword(credentials));
      },
      async reconcile({ standby, session, signal, hasForeignRoles }) {
        const instance = context.getInstance();
        if (standby || hasForeignRoles || !instance) return;
        const { config, credentials } = instance.configuration;
        const password = config.exporter ? deriveExporterPassword(credentials) : undefined;
        await attemptTask(instance, "keep the exporter's role", () => role.ensure(session, password, signal));
      },
    };
  },
};
