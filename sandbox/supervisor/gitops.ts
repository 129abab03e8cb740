import { mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { writeAtomically } from '../atomic-file';
import { credentialFiles, kubeconfigPath } from '../credentials';
import { ports } from '../network/addresses';
import type { Sandbox } from '../settings';
import { type DaemonSpec, formatFlags } from './daemon';

/** Argo CD, its cache, and the Git server that it reads from. */
export function gitOpsDaemons({ layout, addresses, tools }: Sandbox): DaemonSpec[] {
  if (!tools.gitOps) return [];
  const { argocd, redis } = tools.gitOps;
  const host = addresses.controlPlane;
  const folder = (name: string): string => {
    const created = path.join(layout.private, 'argocd', name);
    mkdirSync(created, { recursive: true });
    return created;
  };

  const password = readFileSync(credentialFiles(layout).redisPassword, 'utf8');
  const redisConfig = path.join(layout.private, 'redis.conf');
  writeAtomically(redisConfig, `bind ${host}\nport ${ports.redis}\nsave ""\nhz 1\nrequirepass ${password}\n`, 0o600);

  const env = {
    KUBECONFIG: kubeconfigPath(layout, 'argocd'),
    REDIS_PASSWORD: password,
    TMPDIR: folder('tmp'),
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_SSH_DATA_PATH: folder('ssh'),
    ARGOCD_TLS_DATA_PATH: folder('tls'),
    ARGOCD_PLUGINSOCKFILEPATH: folder('plugins'),
    GOGC: '200',
  };
  const gitOptions = formatFlags({ listen: host, port: ports.git, 'base-path': path.dirname(layout.repository) });
  const repoServerOptions = formatFlags({
    address: host,
    port: ports.repoServer,
    'metrics-address': host,
    'metrics-port': ports.repoServerMetrics,
    redis: `${host}:${ports.redis}`,
  });
  const controllerOptions = formatFlags({
    namespace: 'argocd',
    // The controller has no option for its metrics address, so a fixed port would collide with another sandbox's.
    'metrics-port': 0,
    redis: `${host}:${ports.redis}`,
    'repo-server': `${host}:${ports.repoServer}`,
  });
  return [
    { name: 'git', command: ['git', 'daemon', '--reuseaddr', '--export-all', ...gitOptions] },
    { name: 'redis', command: [redis, redisConfig] },
    {
      name: 'argocd-repo-server',
      command: [argocd, ...repoServerOptions],
      env: { ...env, ARGOCD_BINARY_NAME: 'argocd-repo-server' },
    },
    {
      name: 'argocd-application-controller',
      command: [argocd, ...controllerOptions],
      env: { ...env, ARGOCD_BINARY_NAME: 'argocd-application-controller' },
    },
  ];
}
