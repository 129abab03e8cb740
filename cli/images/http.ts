import { EnvHttpProxyAgent, fetch, type RequestInit, type Response } from 'undici';
import { getErrorMessage } from '../../kube/errors';

export type { RequestInit, Response };

let proxy: EnvHttpProxyAgent | undefined;

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/**
 * Sends a request through the proxy that `https_proxy`, `http_proxy` and `no_proxy` name. If no response arrives, the
 * error says why.
 */
export async function fetchWithProxy(url: URL, init: RequestInit = {}): Promise<Response> {
  const proxied = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'].some((name) => process.env[name]);
  const dispatcher = proxied && !isLoopback(url) ? (proxy ??= new EnvHttpProxyAgent()) : undefined;
  try {
    return await fetch(url, { ...init, dispatcher });
  } catch (error) {
    const cause = (error as { cause?: NodeJS.ErrnoException }).cause;
    throw new Error(`${url.origin} did not answer: ${cause?.message || cause?.code || getErrorMessage(error)}`);
  }
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}
