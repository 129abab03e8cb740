import { mkdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { replaceFile } from '../../runtime/files';
import { StoreError } from '../errors';
import { formatOptions, type PgBackRestOptions, type StoreKeys } from '../provider';

/**
 * The node's Pod Identity Agent caches keys, so frequent requests are cheap, and each command starts with fresh keys.
 */
const RENEWAL_MS = 5 * 60_000;
const TIMEOUT_MS = 10_000;

// The values go into a configuration file, where a line break would start another option.
const printableWord = z.string().regex(/^[!-~]+$/);
const responseSchema = z.object({
  AccessKeyId: printableWord,
  SecretAccessKey: printableWord,
  Token: printableWord,
  Expiration: z.iso.datetime({ offset: true }),
});

/**
 * Fetches the temporary keys of EKS Pod Identity, which pgBackRest can do itself only from version 2.58. The keys are
 * kept and renewed in files of their own, because a `restore_command` may stay in use for longer than they are valid.
 */
export class PodIdentity {
  private current?: { readonly keys: StoreKeys; readonly expiresAt: number };
  private fetchedAt = -Infinity;
  private renewing?: Promise<void>;
  private timer?: NodeJS.Timeout;
  /** The folders that hold a file of keys, each with the number of repositories that its file covers. */
  private readonly folders = new Map<string, number>();

  constructor(
    private readonly env: NodeJS.ProcessEnv = process.env,
    private readonly renewalMs = RENEWAL_MS,
  ) {}

  /** Makes sure that there are valid keys. If a renewal fails, the previous keys stay in use until they expire. */
  async ensureKeys(): Promise<void> {
    if (this.hasValidKeys() && performance.now() - this.fetchedAt < this.renewalMs) return;
    this.renewing ??= this.renew().finally(() => (this.renewing = undefined));
    await this.renewing.catch((error: unknown) => {
      if (!this.hasValidKeys()) throw error;
    });
  }

  /**
   * Returns a folder for pgBackRest's `--config-include-path`, and keeps the keys for `repo1`, `repo2` and so on up to
   * date in that folder.
   */
  prepareKeysFolder(parent: string, repositories: number): string {
    const folder = path.join(parent, `pod-identity-${repositories}`);
    this.folders.set(folder, repositories);
    this.writeKeys(folder, repositories);
    // A failure is reported by the next call that needs the keys.
    this.timer ??= setInterval(() => void this.ensureKeys().catch(() => undefined), this.renewalMs / 10).unref();
    return folder;
  }

  /** Ends the renewals in the background. */
  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.folders.clear();
  }

  private hasValidKeys(): boolean {
    return this.current !== undefined && this.current.expiresAt > Date.now();
  }

  private writeKeys(folder: string, repositories: number): void {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const perRepository = Array.from({ length: repositories }, () => buildKeyOptions(this.current?.keys));
    replaceFile(path.join(folder, 'keys.conf'), formatOptions({}, perRepository));
  }

  private async renew(): Promise<void> {
    this.fetchedAt = performance.now();
    const { AccessKeyId: id, SecretAccessKey: secret, Token: token, Expiration } = await this.fetchKeys();
    this.current = { keys: { id, secret, token }, expiresAt: Date.parse(Expiration) };
    for (const [folder, repositories] of this.folders) this.writeKeys(folder, repositories);
  }

  private async fetchKeys(): Promise<z.output<typeof responseSchema>> {
    const { AWS_CONTAINER_CREDENTIALS_FULL_URI: url, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: tokenFile } = this.env;
    // The token is read for each request, because the kubelet rotates it.
    const token = tokenFile && (await readFile(tokenFile, 'utf8').catch(() => undefined))?.trim();
    if (!url || !token) {
      throw new StoreError(
        'IdentityMissing',
        'The pod has no AWS_CONTAINER_CREDENTIALS_FULL_URI, or no token in AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE. ' +
          "Create a Pod Identity association for the database's service account, then delete the pods one at a " +
          'time, so that they are given both.',
      );
    }
    const agent = `The EKS Pod Identity Agent at ${url}`;
    const request = { headers: { Authorization: token }, redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { status, body } = await fetch(url, request as RequestInit)
      .then(async (response) => ({ status: response.status, body: await response.json().catch(() => undefined) }))
      .catch(() => {
        const fix = 'Check that it runs on this node, and that the network policies let database pods reach it.';
        throw new StoreError('IdentityUnreachable', `${agent} does not answer. ${fix}`);
      });
    if (status !== 200) {
      const fix = "Check the service account's association and the role's trust policy. That agent's log says more.";
      throw new StoreError('IdentityRefused', `${agent} gives no keys (HTTP ${status}). ${fix}`);
    }
    const keys = responseSchema.safeParse(body).data;
    if (keys) return keys;
    throw new StoreError('CredentialsMalformed', `${agent} answers with something other than keys. Check its log.`);
  }
}

export function buildKeyOptions(keys: StoreKeys | undefined): PgBackRestOptions {
  return { 's3-key': keys?.id, 's3-key-secret': keys?.secret, 's3-token': keys?.token || undefined };
}
