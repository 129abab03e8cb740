import { ConfigMap, Deployment, digest, type ObjectKey, Service } from 'howdah/runtime';

export const childKinds = [ConfigMap, Deployment, Service];

const PORT = 8080;
const SERVER = `
const page = require('node:fs').readFileSync('/site/index.html');
const answer = (_, response) => response.setHeader('Content-Type', 'text/html; charset=utf-8').end(page);
require('node:http').createServer(answer).listen(${PORT}, '0.0.0.0');
process.on('SIGTERM', () => setTimeout(process.exit, 2000));`;

export function configMap(metadata: ObjectKey, message: string): ConfigMap {
  const text = message.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return { metadata, data: { 'index.html': `<!doctype html><title>${metadata.name}</title><h1>${text}</h1>\n` } };
}

export function service(metadata: ObjectKey): Service {
  return { metadata, spec: { selector: buildLabels(metadata), ports: [{ name: 'http', port: PORT }] } };
}

export function deployment(metadata: ObjectKey, replicas: number, page: ConfigMap): Deployment {
  const labels = buildLabels(metadata);
  const container = {
    name: 'web',
    image: 'node:22-alpine',
    command: ['node', '--eval', SERVER],
    volumeMounts: [{ name: 'site', mountPath: '/site' }],
    readinessProbe: { httpGet: { path: '/', port: PORT } },
    resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '128Mi' } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const template = {
    // A new page makes a new template, and so new pods.
    metadata: { labels, annotations: { 'cours.example.org/page': digest(page.data) } },
    spec: {
      containers: [container],
      volumes: [{ name: 'site', configMap: { name: metadata.name } }],
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } },
    },
  };
  return { metadata, spec: { replicas, selector: { matchLabels: labels }, template } };
}

export function isRolledOut({ metadata, spec, status = {} }: Deployment): boolean {
  const counts = [status.replicas, status.updatedReplicas, status.readyReplicas];
  return status.observedGeneration === metadata.generation && counts.every((count) => count === spec?.replicas);
}

function buildLabels({ name }: ObjectKey): Record<string, string> {
  return { 'cours.example.org/website': name };
}
