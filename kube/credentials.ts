import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import path from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';

/** The address of an API server, and how to authenticate to it. */
export interface Credentials {
  readonly server: string;
  /** The context's or the pod's namespace. */
  readonly namespace: string;
  /** TLS settings and headers for one request. `agent` is set only where a proxy must be used. */
  requestOptions(): Promise<RequestOptions>;
  /** Drops cached credentials. The transport calls this after a 401. */
  refresh(): void;
}

export interface KubeconfigChoice {
  /** The path of the file. The default is `KUBECONFIG`, then `~/.kube/config`. */
  readonly kubeconfig?: string;
  /** The context to use. The default is the file's current context. */
  readonly context?: string;
}

const TOKEN_LIFE_MS = 60_000;

/**
 * Uses the pod's service account. The kubelet rotates the token and the CA while the pod runs, so both are read again.
 */
export function serviceAccountCredentials(env: NodeJS.ProcessEnv): Credentials {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw new Error('KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set: this is not a pod.');
  }
  const folder = env.HOWDAH_SERVICE_ACCOUNT_DIR ?? '/var/run/secrets/kubernetes.io/serviceaccount';
  const read = (file: string): string => readFileSync(path.join(folder, file), 'utf8').trim();
  let cached: { token: string; ca: string; readAt: number } | undefined;
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace: env.POD_NAMESPACE ?? read('namespace'),
    requestOptions() {
      if (!cached || performance.now() - cached.readAt > TOKEN_LIFE_MS) {
        cached = { token: read('token'), ca: read('ca.crt'), readAt: performance.now() };
      }
      return Promise.resolve({ ca: cached.ca, headers: { Authorization: `Bearer ${cached.token}` } });
    },
    refresh() {
      cached = undefined;
    },
  };
}

function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice): KubeConfig {
  // client-node is loaded on first use, and not through its index, so that a process in a pod never spends memory on
  // it.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const module = require('@kubernetes/client-node/dist/config.js') as { KubeConfig: new () => KubeConfig };
  const config = new module.KubeConfig();
  if (kubeconfig && !existsSync(kubeconfig)) {
    throw new Error(`The kubeconfig ${kubeconfig} does not exist. Correct the path given to --kubeconfig.`);
  }
  if (kubeconfig) config.loadFromFile(kubeconfig);
  else config.loadFromDefault();
  // With no file at all, client-node makes up a cluster on localhost:8080.
  if (config.getCurrentContext() === 'loaded-context') {
    throw new Error('No kubeconfig was found. Set KUBECONFIG, or pass --kubeconfig.');
  }
  if (context) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) {
    const known = config.getContexts().map(({ name }) => name);
    throw new Error(
      `The kubeconfig has no cluster for the context "${config.getCurrentContext() ?? ''}". ` +
        `Choose one with --context: ${known.join(', ') || 'it has none'}.`,
    );
  }
  return config;
}

/** Uses a kubeconfig's context, with any kind of authentication that client-node supports. */
export function kubeconfigCredentials(choice: KubeconfigChoice): Credentials {
  let config = loadKubeconfig(choice);
  const context = config.getCurrentContext();
  const cluster = config.getCurrentCluster();
  let stale = false;
  return {
    server: cluster?.server ?? '',
    namespace: config.getContextObject(context)?.namespace ?? 'default',
    async requestOptions() {
      if (stale) config = loadKubeconfig({ ...choice, context });
      stale = false;
      const options: RequestOptions = {};
      await config.applyToHTTPSOptions(options);
      // The agent that client-node supplies is dropped, since it would open a new TLS connection for each request.
      return cluster?.proxyUrl ? options : { ...options, agent: undefined };
    },
    refresh() {
      stale = true;
    },
  };
}
