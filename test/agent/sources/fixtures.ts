import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Client } from 'pg';
import { ensurePostgreSQL } from '../../../sandbox/tools/catalog';
import { AgentChild, buildConfig, HOST, instanceCredentials } from '../../support/agent-child';
import { SocketServer } from '../../support/socket-server';
import type { Calls } from './agent-process';

/** Runs statements one after the other, and returns the rows of the last statement. */
async function query(address: object, database: string, statements: string | string[]): Promise<any[]> {
  const client = new Client({ user: 'postgres', ...address, database });
  client.on('error', () => undefined);
  await client.connect();
  try {
    let rows: any[] = [];
    for (const statement of [statements].flat()) rows = [await client.query(statement)].flat().at(-1)!.rows;
    return rows;
  } finally {
    await client.end();
  }
}

/** An external PostgreSQL server, which trusts every login on its socket. */
export class Source extends SocketServer {
  readonly dataDir = this.data;

  async start(parameters: Record<string, string> = {}): Promise<this> {
    this.create(await ensurePostgreSQL(String(this.major)), { log_replication_commands: 'on', ...parameters });
    this.launch();
    return this;
  }

  query(statements: string | string[], database = 'postgres', user = 'postgres'): Promise<any[]> {
    return query({ ...this.address(), user }, database, statements);
  }

  setHba(...lines: string[]): void {
    writeFileSync(path.join(this.data, 'pg_hba.conf'), `${lines.join('\n')}\n`);
    this.program('pg_ctl', ['reload']);
  }

  /** Restarts the server as a standby that has no upstream. */
  becomeStandby(): void {
    this.program('pg_ctl', ['-w', 'stop']);
    appendFileSync(path.join(this.data, 'standby.signal'), '');
    this.launch();
  }

  /** Writes rows into several WAL segments, and lets checkpoints remove all WAL that nothing holds. */
  async churn(): Promise<void> {
    const round = ['insert into churn default values', 'select pg_switch_wal()', 'checkpoint'];
    await this.query(['create table if not exists churn ()', ...round, ...round, ...round]);
  }
}

/** The agent of one instance, which takes its data from a source of the same or an older major version. */
export class Agent extends AgentChild<Calls> {
  async start(from: SocketServer, { major = from.major, username = 'postgres', parameters = {} } = {}): Promise<this> {
    await this.call('open', {
      environment: await this.launch(path.join(__dirname, 'agent-process.ts'), major, 'db-0', 2 ** 27),
      config: { ...buildConfig(), parameters: { fsync: 'off', ...parameters } },
      credentials: { ...(await instanceCredentials()), logins: [] },
      source: { ...from.address(), credentialsSecret: 'source', sslMode: 'disable' },
      username,
    });
    return this;
  }

  address() {
    return { host: this.runDir, port: this.port };
  }

  query(statements: string | string[], database = 'postgres'): Promise<any[]> {
    return query(this.address(), database, statements);
  }

  /** Connects as a client whose password is its name. */
  queryAs(user: string, statements: string | string[], database = 'postgres'): Promise<any[]> {
    const address = { host: HOST, port: this.port, ssl: { rejectUnauthorized: false } };
    return query({ ...address, user, password: user }, database, statements);
  }

  /** Keeps a finished copy from starting as a server, until the returned function is called. */
  holdStart(): () => void {
    const gate = path.join(this.folder, 'slow-start');
    writeFileSync(gate, '');
    return () => rmSync(gate);
  }

  /** Kills the agent as the loss of its pod would, so that the agent cannot clean up on its source. */
  async kill(): Promise<void> {
    if (this.running) await this.call('stop');
    await this.end('SIGKILL');
  }
}

/** Returns functions that start sources and agents, all of which are stopped after each test. */
export function useFixtures() {
  const sources: Source[] = [];
  const agents: Agent[] = [];
  afterEach(async () => {
    await Promise.all(agents.splice(0).map((agent) => agent.kill()));
    for (const source of sources.splice(0)) source.stop();
  });
  return {
    async startSource(major: number, parameters?: Record<string, string>): Promise<Source> {
      sources.push(await new Source(major).start(parameters));
      return sources.at(-1)!;
    },
    async startAgent(...args: Parameters<Agent['start']>): Promise<Agent> {
      agents.push(await new Agent().start(...args));
      return agents.at(-1)!;
    },
  };
}
