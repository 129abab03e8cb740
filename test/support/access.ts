import type { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TLSSocket } from 'node:tls';
import { Client, type ClientConfig } from 'pg';
import { Secret } from '../../kube/resources';
import { roleSecretName, ROTATE_ANNOTATION } from '../../lib/api/v1/cluster/access-names';
import { client } from './client';
import { Clusters, type Database, type Route } from './database';
import { eventually } from './eventually';
import { whole } from './instances';
import { uniqueName } from './namespaces';

export type SecretData = Record<string, string>;

export const DENIED = { code: '42501' };
export const WRONG_PASSWORD = { code: '28P01' };

export async function secretData(namespace: string, name: string): Promise<SecretData> {
  const secret = await client.get(Secret, { name, namespace });
  if (!secret) throw new Error(`The Secret ${namespace}/${name} does not exist.`);
  return Object.fromEntries(Object.entries(secret.data ?? {}).map(([key, value]) => [key, decoded(value)]));
}

const decoded = (value: string): string => Buffer.from(value, 'base64').toString();

export function roleSecret(db: Database, role: string): Promise<SecretData> {
  return secretData(db.namespace, roleSecretName(db.name, role));
}

/** As somebody other than Howdah, such as a secret store. */
export async function putSecret({ namespace }: Database, name: string, stringData: SecretData): Promise<void> {
  await client.apply(Secret, { metadata: { name, namespace }, stringData });
}

export async function requestRotation(db: Database): Promise<void> {
  await client.patch(Clusters, db.key, { metadata: { annotations: { [ROTATE_ANNOTATION]: uniqueName('now') } } });
}

/** Waits until the role's Secret has another password than `before`, and returns it. */
export function successorOf(db: Database, role: string, before: SecretData): Promise<SecretData> {
  const changed = async (): Promise<SecretData> => {
    const now = await roleSecret(db, role);
    if (now.password === before.password) throw new Error(`The Secret of ${role} has not changed.`);
    return now;
  };
  return eventually(changed, { timeoutMs: 120_000, intervalMs: 50 });
}

/** What a client takes from a role's Secret. It verifies the server, as `sslmode=verify-full` does. */
function loginIn({ username, password, dbname, host, 'ca.crt': ca }: SecretData): ClientConfig {
  return { user: username, password, database: dbname, ssl: { ca, servername: host } };
}

/** The first value of the last statement, on a connection that is made from nothing but this Secret. */
export async function ask(db: Database, secret: SecretData, sql: string, route: Route = 'rw'): Promise<unknown> {
  return askAt(await db.address(route), secret, sql);
}

async function askAt(address: ClientConfig, secret: SecretData, sql: string): Promise<unknown> {
  const connection = new Client({ ...address, ...loginIn(secret), connectionTimeoutMillis: 30_000 });
  connection.on('error', () => undefined);
  try {
    await connection.connect();
    return Object.values<unknown>([await connection.query(sql)].flat().at(-1)!.rows[0] ?? {})[0];
  } finally {
    await connection.end();
  }
}

/** The certificate that a client gets on this route. */
export async function shownBy(db: Database, route: Route): Promise<X509Certificate> {
  const connection = await db.connect(route);
  const certificate = (connection.connection.stream as TLSSocket).getPeerX509Certificate()!;
  await connection.end();
  return certificate;
}

/** Ends the stream to the only standby, and waits for a new one, which takes a handshake with today's certificates. */
export async function reconnectStandby(db: Database): Promise<void> {
  const { primary } = await whole(db);
  const [{ pid }] = await primary.superuser('select pid, pg_terminate_backend(pid) from pg_stat_replication');
  const streaming = `select from pg_stat_replication where state = 'streaming' and pid <> ${pid}`;
  await eventually(async () => expect(await primary.superuser(streaming)).toHaveLength(1));
}

/** A server that has just been killed says these. None tells of a wrong password or certificate. */
const OUTAGE = /ECONN|EPIPE|ETIMEDOUT|EHOSTUNREACH|timeout|terminat|disconnected|the database system|read-only|pg_hba/i;

/** A client that logs in anew for each write and retries nothing, so it meets any moment at which a login fails. */
export class Application {
  readonly errors: string[] = [];
  private readonly table = uniqueName('written').replace('-', '_');
  private readonly committed: number[] = [];
  private stopped = false;
  private running: Promise<void> | undefined;

  /** @param secret is asked before each login. */
  private constructor(
    private readonly db: Database,
    private readonly secret: () => SecretData | Promise<SecretData>,
  ) {}

  static async start(db: Database, secret: Application['secret'], route: Route = 'rw'): Promise<Application> {
    const application = new Application(db, secret);
    await ask(db, await secret(), `create table ${application.table} (id int primary key)`);
    application.running = application.run(await db.address(route));
    await application.progress();
    return application;
  }

  /** The errors that a killed server does not explain. */
  get refusals(): string[] {
    return this.errors.filter((error) => !OUTAGE.test(error));
  }

  /** Waits for the commit of a write that is sent from now on. */
  async progress(): Promise<void> {
    const before = this.committed.length;
    const wrote = (): void => {
      if (this.committed.length < before + 2) throw new Error(`No commits: ${this.errors.at(-1)}`);
    };
    await eventually(wrote, { timeoutMs: 120_000 });
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.running;
  }

  /** Stops, and checks that it could write to the last, and that every acknowledged commit is there. */
  async finish(): Promise<this> {
    await this.progress().finally(() => this.stop());
    const stored = await ask(this.db, await this.secret(), `select array_agg(id) from ${this.table}`);
    expect(stored).toEqual(expect.arrayContaining(this.committed));
    return this;
  }

  private async run(address: ClientConfig): Promise<void> {
    for (let id = 1; !this.stopped; id++) {
      try {
        await askAt(address, await this.secret(), `insert into ${this.table} values (${id})`);
        this.committed.push(id);
      } catch (error) {
        this.errors.push((error as Error).message);
      }
      await sleep(100);
    }
  }
}

/** `Application.start` for the tests of a file, which stops those that a failed test leaves running. */
export function useApplications(): (typeof Application)['start'] {
  const started: Application[] = [];
  afterAll(() => Promise.all(started.map((application) => application.stop())));
  return async (...args) => {
    started.push(await Application.start(...args));
    return started.at(-1)!;
  };
}
