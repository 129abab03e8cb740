// Pushes images by the OCI distribution protocol.
import { z } from 'zod';
import { getErrorMessage } from '../../kube/errors';
import { type Credentials, findCredentials } from './credentials';
import { basicAuthorization, fetchWithProxy, isLoopback, type RequestInit, type Response } from './http';
import { type Blob, buildRoot, type Image } from './oci';

interface RepositoryAddress {
  /** The host and port that serve the registry's API. */
  readonly host: string;
  /** The key under which `docker login` stores the credentials. */
  readonly loginKey: string;
  readonly name: string;
}

const DEFAULT_REGISTRY = 'docker.io';

/** Splits a name as container runtimes do: a first part with no dot and no port is an account at Docker's registry. */
export function parseImageRepository(repository: string): RepositoryAddress {
  const [first = '', ...rest] = repository.split('/');
  const isHost = /[.:]/.test(first) || first === 'localhost';
  const name = isHost ? rest.join('/') : repository;
  if (isHost && first !== DEFAULT_REGISTRY && first !== `index.${DEFAULT_REGISTRY}`)
    return { host: first, loginKey: first, name };
  return { host: `registry-1.${DEFAULT_REGISTRY}`, loginKey: `https://index.${DEFAULT_REGISTRY}/v1/`, name };
}

const tokenSchema = z.object({ token: z.string().optional(), access_token: z.string().optional() });
const refusalSchema = z.object({ errors: z.array(z.object({ message: z.string() })) });

/** What OpenSSL says when the other side answers in plain HTTP. */
const NOT_TLS = /wrong version number|packet length too long/;

function speaksPlainHttp(url: URL): Promise<boolean> {
  return fetchWithProxy(url, { method: 'HEAD' }).then(
    () => false,
    (error: unknown) => NOT_TLS.test(getErrorMessage(error)),
  );
}

function explainConnectionError(message: string): string {
  if (NOT_TLS.test(message)) return 'The registry has no TLS. If that is intended, add --plain-http.';
  if (!/certificate/.test(message)) return message;
  return `${message}\nIf the registry's certificate is from a CA of your own, name the CA's file in NODE_EXTRA_CA_CERTS.`;
}

/** A client that logs in to a registry and pushes images to one of its repositories. */
export class Registry {
  readonly #address: RepositoryAddress;
  readonly #origin: string;
  #credentials: Credentials | undefined;
  #authorization: string | undefined;

  private constructor(address: RepositoryAddress, origin: string) {
    this.#address = address;
    this.#origin = origin;
  }

  /** Reaches the registry and logs in, so that a wrong address or password is known before any other work. */
  static async connect(repository: string, plainHttp = false): Promise<Registry> {
    const address = parseImageRepository(repository);
    const secure = new URL(`https://${address.host}/v2/`);
    // Like Docker, this allows a registry on the local machine to have no TLS.
    const plain = plainHttp || (isLoopback(secure) && (await speaksPlainHttp(secure)));
    const registry = new Registry(address, new URL(`${plain ? 'http' : 'https'}://${address.host}`).origin);
    const answer = await registry.#request('/v2/', {}).catch((error: unknown) => {
      throw new Error(explainConnectionError(getErrorMessage(error)));
    });
    await registry.#expect(answer, 'a check that it is a registry');
    return registry;
  }

  /**
   * Pushes the images, and returns the digest. The tag is set last, so a push that fails half-way leaves the tag
   * unchanged.
   */
  async push(images: readonly Image[], tag: string, progress?: (message: string) => void): Promise<string> {
    const root = buildRoot(images);
    for (const { architecture, layers, config, manifest } of images) {
      progress?.(`Pushing the image for ${architecture}`);
      for (const blob of [...layers, config]) await this.#pushBlob(blob);
      if (manifest !== root) await this.#pushManifest(manifest, manifest.digest);
    }
    await this.#pushManifest(root, tag);
    return root.digest;
  }

  async #pushBlob({ digest, content }: Blob): Promise<void> {
    const blobs = `/v2/${this.#address.name}/blobs`;
    if ((await this.#request(`${blobs}/${digest}`, { method: 'HEAD' })).ok) return;
    const started = await this.#request(`${blobs}/uploads/`, { method: 'POST' });
    await this.#expect(started, 'the start of an upload');
    const location = started.headers.get('location');
    if (!location) throw new Error(`${this.#address.host} did not say where to upload to.`);
    const url = new URL(location, started.url);
    url.search += `${url.search ? '&' : ''}digest=${encodeURIComponent(digest)}`;
    const headers = { 'content-type': 'application/octet-stream' };
    await this.#expect(
      await this.#request(url.href, { method: 'PUT', body: content }, headers),
      `the upload of ${digest}`,
    );
  }

  async #pushManifest({ mediaType, content }: Blob, reference: string): Promise<void> {
    const url = `/v2/${this.#address.name}/manifests/${reference}`;
    const answer = await this.#request(url, { method: 'PUT', body: content }, { 'content-type': mediaType });
    await this.#expect(answer, `the manifest ${reference}`);
  }

  /**
   * Sends a request. After a 401 it logs in and tries once more, which also renews an expired token. The authorization
   * is never sent to another host.
   */
  async #request(path: string, init: RequestInit, headers: Record<string, string> = {}): Promise<Response> {
    const url = new URL(path, this.#origin);
    const isOwn = url.origin === this.#origin;
    const attempt = (): Promise<Response> =>
      fetchWithProxy(url, {
        ...init,
        headers: { ...headers, ...(isOwn && this.#authorization && { authorization: this.#authorization }) },
      });
    const answer = await attempt();
    if (answer.status !== 401 || !isOwn) return answer;
    await answer.body?.cancel();
    this.#authorization = await this.#authorize(answer.headers.get('www-authenticate') ?? '');
    return attempt();
  }

  async #authorize(challenge: string): Promise<string | undefined> {
    const credentials = (this.#credentials ??= findCredentials(this.#address.loginKey));
    const basic =
      credentials && 'password' in credentials
        ? basicAuthorization(credentials.username, credentials.password)
        : undefined;
    if (!/^bearer /i.test(challenge)) return basic;

    const parameter = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
    const realm = new URL(parameter('realm'), this.#origin);
    if (realm.protocol !== 'https:' && this.#origin.startsWith('https:')) {
      throw new Error(
        `${this.#address.host} asks for a login at ${realm.origin}, which has no TLS. No credentials were sent.`,
      );
    }
    const wanted = { service: parameter('service'), scope: `repository:${this.#address.name}:pull,push` };
    let answer: Response;
    if (credentials && 'identityToken' in credentials) {
      const grant = { grant_type: 'refresh_token', refresh_token: credentials.identityToken, client_id: 'howdah' };
      answer = await fetchWithProxy(realm, { method: 'POST', body: new URLSearchParams({ ...wanted, ...grant }) });
    } else {
      for (const [name, value] of Object.entries(wanted)) realm.searchParams.set(name, value);
      answer = await fetchWithProxy(realm, { headers: basic ? { authorization: basic } : {} });
    }
    if (!answer.ok) await this.#expect(answer, 'the request for a token');
    const issued = tokenSchema.safeParse(await answer.json().catch(() => undefined)).data;
    const token = issued?.token || issued?.access_token;
    if (!token) throw new Error(`${realm.origin} answered the request for a token with no token.`);
    return `Bearer ${token}`;
  }

  async #expect(answer: Response, what: string): Promise<void> {
    const body: unknown = await answer.json().catch(() => undefined);
    if (answer.ok) return;
    const { host, name } = this.#address;
    const reasons = refusalSchema.safeParse(body).data?.errors.map(({ message }) => message) ?? [];
    const refusal = `${host} refused ${what} with HTTP ${[answer.status, ...reasons].join(': ')}.`;
    if (answer.status !== 401 && answer.status !== 403) throw new Error(refusal);
    const cause = this.#credentials
      ? `The stored credentials are wrong, or may not push to ${name}.`
      : 'No credentials are stored for it.';
    throw new Error(`${refusal} ${cause} Log in with \`docker login ${host}\`.`);
  }
}
