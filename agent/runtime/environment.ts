import path from 'node:path';
import type { AgentEnvironment } from '../../lib/api/wire/instance';

export interface Environment {
  readonly pod: string;
  readonly namespace: string;
  readonly cluster: string;
  readonly address: string;
  /** Undefined stands for every interface. */
  readonly listenAddress: string | undefined;
  readonly volumeDir: string;
  readonly dataDir: string;
  readonly runDir: string;
  readonly memoryBytes: number;
  /** Shared with the exporter, in a pod that has one. */
  readonly exporterDir?: string;
  /** Undefined stands for the configuration's. */
  readonly port?: number;
}

/** What a pooler's pod is told. */
export type PoolerEnvironment = Pick<Environment, 'namespace' | 'cluster' | 'listenAddress' | 'runDir'>;

function readRequired(env: NodeJS.ProcessEnv, name: keyof AgentEnvironment): string {
  const value = env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set. The controller sets it on every pod.`);
  return value;
}

export function readPoolerEnvironment(env: NodeJS.ProcessEnv): PoolerEnvironment {
  const listenAddress = readRequired(env, 'HOWDAH_LISTEN_ADDRESS');
  return {
    namespace: readRequired(env, 'POD_NAMESPACE'),
    cluster: readRequired(env, 'HOWDAH_CLUSTER'),
    listenAddress: listenAddress === '0.0.0.0' ? undefined : listenAddress,
    runDir: readRequired(env, 'HOWDAH_RUN_DIR'),
  };
}

export function readEnvironment(env: NodeJS.ProcessEnv): Environment {
  const need = (name: keyof AgentEnvironment): string => readRequired(env, name);
  return {
    ...readPoolerEnvironment(env),
    pod: need('POD_NAME'),
    address: need('POD_IP'),
    volumeDir: need('HOWDAH_VOLUME_DIR'),
    // Not the mount itself, whose owner and mode PostgreSQL would refuse, and which may hold lost+found.
    dataDir: path.join(need('HOWDAH_VOLUME_DIR'), 'pgdata'),
    memoryBytes: Number(need('HOWDAH_MEMORY_BYTES')),
    exporterDir: env.HOWDAH_EXPORTER_DIR,
    port: env.HOWDAH_PORT ? Number(env.HOWDAH_PORT) : undefined,
  };
}
