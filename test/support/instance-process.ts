// The program behind `AgentInstance`: the agent's PostgreSQL side, with a test in the place of the failover protocol.
import pino from 'pino';
import type { Operation } from '../../agent/failover/protocol/io';
import { Database } from '../../agent/postgres/database';
import { InstanceReconciler } from '../../agent/postgres/instance-reconciler';
import { Volume } from '../../agent/postgres/volume';
import type { Credentials } from '../../agent/runtime/credentials';
import type { Environment } from '../../agent/runtime/environment';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { answerCalls, sendLine } from './agent-calls';

const log = pino({ base: null }, { write: sendLine });
let database: Database, upkeep: InstanceReconciler;

const calls = {
  async open(environment: Environment, config: InstanceConfig, credentials: Credentials) {
    const volume = await Volume.open(environment.volumeDir, environment.dataDir);
    database = await Database.open(environment, volume, config, credentials, log);
    upkeep = new InstanceReconciler(database, () => undefined, log);
  },
  configure: (config: InstanceConfig) => upkeep.configure(config, database.instance.configuration.credentials),
  setLogLevel: (level: string) => void (log.level = level),
  operate: (operation: Operation) => database.operate(operation),
  probe: () => database.probe(30_000),
  unconfirmedCommits: () => database.instance.server.unconfirmedCommits,
  facts() {
    upkeep.soon();
    return upkeep.facts;
  },
};

export type Calls = typeof calls;

answerCalls(calls);
process.on('disconnect', () => void database.instance.server.abort().then(() => process.exit()));
