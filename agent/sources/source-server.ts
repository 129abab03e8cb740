import { mkdirSync } from 'node:fs';
import { isIP } from 'node:net';
import path from 'node:path';
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import { Client, type ClientConfig } from 'pg';
import { getErrorMessage } from '../../kube/errors';
import type { ServerSource } from '../../lib/api/wire/sources';
import { SUPERUSER } from '../postgres/config/settings';
import { formatConninfo, Session } from '../postgres/sql/session';
import { replaceFile } from '../runtime/files';
import { BlockedError } from '../store/errors';

const TLS_FILES = { sslrootcert: 'ca.crt', sslcert: 'tls.crt', sslkey: 'tls.key' };

/** Somebody else's PostgreSQL, and how to log in to it. */
export class SourceServer {
  readonly address: string;
  private readonly sslMode: NonNullable<ServerSource['sslMode']>;
  private readonly user: string;

  /** @param login The keys of the source's Secret. */
  constructor(
    private readonly source: ServerSource,
    private readonly login: Readonly<Record<string, string>>,
    private readonly runDir: string,
  ) {
    const { host, port, credentialsSecret, sslMode } = source;
    const refuse = (fault: string): never => {
      throw new BlockedError('CredentialsInvalid', `The Secret ${credentialsSecret} ${fault}.`);
    };
    this.address = `${host}:${port}`;
    this.sslMode = sslMode ?? (login['ca.crt'] ? 'verify-full' : 'require');
    this.user = login.username ?? SUPERUSER;
    if (!login.password && !(login['tls.crt'] && login['tls.key'])) refuse('needs password, or tls.crt and tls.key');
    if (/[\r\n]/.test(this.user + (login.password ?? ''))) refuse('has a line break in username or password');
    if (this.sslMode.startsWith('verify') && !login['ca.crt']) refuse(`needs ca.crt, for sslMode ${this.sslMode}`);
  }

  conninfo(more: Readonly<Record<string, string>> = {}): string {
    return formatConninfo(this.libpqOptions(more));
  }

  /** It writes the files that it names, so the password is in no command line and no setting. */
  libpqOptions(more: Readonly<Record<string, string>>): Record<string, string | number> {
    const folder = path.join(this.runDir, 'source');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const file = (name: string, text: string): string => {
      replaceFile(path.join(folder, name), text);
      return path.join(folder, name);
    };
    const tls = Object.entries(TLS_FILES).flatMap(([option, key]) => {
      const text = this.login[key];
      // Given an authority, libpq would verify although only `require` was asked for.
      return text && (option !== 'sslrootcert' || this.sslMode.startsWith('verify')) ? [[option, file(key, text)]] : [];
    });
    return {
      host: this.source.host,
      port: this.source.port,
      user: this.user,
      passfile: file('passfile', `*:*:*:*:${(this.login.password ?? '').replace(/[:\\]/g, '\\$&')}\n`),
      sslmode: this.sslMode,
      ...(Object.fromEntries(tls) as Record<string, string>),
      gssencmode: 'disable',
      connect_timeout: 10,
      keepalives_idle: 10,
      keepalives_interval: 5,
      keepalives_count: 6,
      ...more,
    };
  }

  /** Runs work on a connection of its own. */
  async within<T>(database: string, signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T> {
    // The agent's own options include some that only a superuser may set.
    const options = '-c search_path=pg_catalog -c statement_timeout=0 -c idle_in_transaction_session_timeout=0';
    const session = new Session(() => ({ ...this.clientConfig(), database, options }), false);
    try {
      await session.query('select', signal).catch((error: unknown) => {
        throw this.unreachable(getErrorMessage(error));
      });
      return await work(session);
    } finally {
      session.close();
    }
  }

  /** For commands of the physical replication protocol. It is not connected yet. */
  replicationClient(options: string): Client {
    // The driver knows `replication`, though its types do not.
    const config = { ...this.clientConfig(), replication: 'true', application_name: 'howdah-agent', options };
    return new Client({ ...config, query_timeout: 10_000 });
  }

  /** The database to read the server's catalogs in. */
  get firstDatabase(): string {
    return this.login.dbname ?? 'postgres';
  }

  unreachable(why: string): BlockedError {
    const refused = /authentication failed|pg_hba\.conf|permission denied|must be superuser|does not exist/.test(why);
    const [reason, advice] = refused
      ? ['SourceRefusesLogin', `Check the Secret ${this.source.credentialsSecret}, and the role's rights there.`]
      : ['SourceUnreachable', "Check the address, sslMode, and the tenant's network rules."];
    return new BlockedError(reason, `Cannot connect to ${this.address}: ${why.replace(/\s+/g, ' ').trim()}. ${advice}`);
  }

  private clientConfig(): ClientConfig {
    const { host, port } = this.source;
    return {
      host,
      port,
      user: this.user,
      password: this.login.password,
      ssl: this.tls(),
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    };
  }

  private tls(): ConnectionOptions | false {
    const { sslMode, login } = this;
    const { host } = this.source;
    if (sslMode === 'disable') return false;
    return {
      ca: login['ca.crt'],
      cert: login['tls.crt'],
      key: login['tls.key'],
      servername: isIP(host) ? undefined : host,
      rejectUnauthorized: sslMode !== 'require',
      checkServerIdentity: (_, peer) => (sslMode === 'verify-full' ? checkServerIdentity(host, peer) : undefined),
    };
  }
}
