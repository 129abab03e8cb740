import { App, Chart } from 'cdk8s';
import { GitOps, Platform, PlatformApp, Policy, policyRules, PostgreSQLCluster, TenantNamespace } from '../../../lib';
import type { Fleet } from './fleet';

export function synthesize({ teams }: Fleet, outdir: string, plainApp: boolean): void {
  const app = plainApp ? new App({ outdir }) : new PlatformApp({ outdir });
  new Platform(app, 'platform', {
    clusterName: 'prod',
    registry: 'registry.example.com/howdah',
    backup: { destination: 's3://backups' },
  });
  new GitOps(app, 'gitops', { repoUrl: 'https://git.example.com/platform.git' });
  new Policy(app, 'production', { rules: [policyRules.minVersion(16), policyRules.tls(), policyRules.retainData()] });
  const tenants = new Chart(app, 'tenants');
  for (const { name, tenant, databases } of teams) {
    new TenantNamespace(tenants, name, tenant);
    const chart = new Chart(app, `team-${name}`, { namespace: name });
    for (const [id, props] of Object.entries(databases)) new PostgreSQLCluster(chart, id, props);
  }
  app.synth();
}
