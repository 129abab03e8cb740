import fs from 'node:fs';
import path from 'node:path';
import { ApiObject, App, Chart, Yaml } from 'cdk8s';
import type { Fleet } from './fleet';

export function synthesize({ teams, generated }: Fleet, outdir: string, plainApp: boolean): void {
  const app = new App({ outdir });
  for (const [file, manifests] of Object.entries(generated)) {
    const chart = new Chart(app, file);
    for (const [index, manifest] of manifests.entries()) new ApiObject(chart, `${index}`, manifest);
  }
  const tenants = new Chart(app, 'tenants');
  for (const { name, tenant, databases } of teams) {
    const header = { apiVersion: 'platform.example.com/v1', kind: 'TenantNamespace' };
    new ApiObject(tenants, name, { ...header, metadata: { name }, spec: tenant });
    const chart = new Chart(app, `team-${name}`, { namespace: name });
    for (const [id, { metadata, ...spec }] of Object.entries(databases)) {
      const header = { apiVersion: 'database.company.com/v1', kind: 'PostgreSQLCluster' };
      new ApiObject(chart, id, { ...header, metadata: { ...metadata, name: id }, spec });
    }
  }
  if (plainApp) return app.synth();

  // `App.synth()` walks the whole app again for each chart, and so would be a baseline that anything beats.
  fs.mkdirSync(outdir, { recursive: true });
  for (const chart of app.node.children as Chart[]) {
    const manifests = chart.apiObjects.map((object) => object.toJson());
    Yaml.save(path.join(outdir, `${chart.node.id}.yaml`), manifests);
  }
}
