import path from 'node:path';
import { Client } from 'pg';
import type { Operation, StopMode, Upstream } from '../../agent/failover/protocol/io';
import { primaryHost } from '../../lib/api/v1/cluster/access-names';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import type { TimelineFork } from '../../lib/api/wire/record';
import { AgentChild, buildConfig, HOST, instanceCredentials } from './agent-child';
import { eventually } from './eventually';
import type { Calls } from './instance-process';

export const QUICKLY = { intervalMs: 20, timeoutMs: 30_000 };

/** A real PostgreSQL under the agent's own code, with no cluster. */
export class AgentInstance extends AgentChild<Calls> {
  private readonly clients: Client[] = [];
  private generation = 0;
  private history: readonly TimelineFork[] = [];

  constructor(
    private readonly major: number,
    private readonly pod = 'db-0',
  ) {
    super();
  }

  get upstream(): Upstream {
    return { address: HOST, port: this.port, senderName: 'standby', history: this.history };
  }

  /** Starts the agent's code on an empty volume. */
  async open(spec: Partial<ClusterSpec> = {}): Promise<void> {
    const environment = await this.launch(path.join(__dirname, 'instance-process.ts'), this.major, this.pod, 2 ** 28);
    await this.call('open', environment, this.buildNextConfig(spec), await instanceCredentials());
  }

  /** Opens the instance, and makes it the primary of a new database. */
  async create(spec: Partial<ClusterSpec> = {}): Promise<void> {
    await this.open(spec);
    await this.operate({ kind: 'initialize' });
    await this.takeOver('keep');
  }

  /** Resolves once the running server has been given the spec. */
  async configure(spec: Partial<ClusterSpec>): Promise<void> {
    await this.call('configure', this.buildNextConfig(spec));
    await eventually(async () => expect((await this.call('facts')).generation).toBe(this.generation), QUICKLY);
  }

  /** Does what the protocol does for an instance that wins an election: halt, promote, and open to clients. */
  async takeOver(stop: StopMode, timeline = (this.history.at(-1)?.timeline ?? 1) + 1): Promise<void> {
    const { data } = await this.operate({ kind: 'halt', stop });
    this.history = (await this.operate({ kind: 'promote', timeline, position: data.position })).history;
    await this.operate({ kind: 'enforce', senderNames: [], k: 0 });
  }

  /** @throws if the operation fails. */
  async operate(operation: Operation): Promise<any> {
    const outcome = await this.call('operate', operation);
    if (outcome.kind === 'failed') throw new Error(outcome.error);
    return outcome;
  }

  /** The connection lasts until `close`. It has no idle time-out, whatever the spec says. */
  async connect(user: 'app' | 'postgres' = 'app', database = 'app'): Promise<Client> {
    const way =
      user === 'app'
        ? {
            host: HOST,
            password: 'of the application',
            ssl: { ...(await instanceCredentials()).tls, servername: primaryHost('db', 'team') },
          }
        : { host: this.runDir };
    const options = this.major >= 14 ? '-c idle_session_timeout=0' : '';
    const client = new Client({ ...way, port: this.port, user, database, options });
    client.on('error', () => undefined);
    await client.connect();
    this.clients.push(client);
    return client;
  }

  /** Runs SQL as the superuser on a new connection, and returns the first value of the last statement. */
  async ask(sql: string, database = 'app'): Promise<any> {
    const client = await this.connect('postgres', database);
    try {
      return Object.values([await client.query(sql)].flat().at(-1)!.rows[0] ?? {})[0];
    } finally {
      await client.end();
    }
  }

  async close(): Promise<void> {
    for (const client of this.clients) client.connection.stream.destroy();
    await this.end();
  }

  private buildNextConfig(spec: Partial<ClusterSpec>) {
    return { ...buildConfig(spec), generation: ++this.generation };
  }
}
