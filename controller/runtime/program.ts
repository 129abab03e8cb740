import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { KubeClient } from '../../kube/client';
import { getErrorMessage } from '../../kube/errors';
import type { ObjectKey } from '../../kube/objects';
import { type Flags, parseFlags, type Program } from './flags';
import { completeElectionTimes } from './leader-election';
import { createLogger, type Logger } from './log';
import type { ManagerOptions } from './manager';
import { chooseTracing, type Tracer } from './tracing';

/** What a program is started with. */
interface ProgramContext {
  readonly program: Program;
  readonly flags: Flags;
  readonly log: Logger;
  readonly tracer: Tracer | undefined;
  /** Aborts on SIGTERM. */
  readonly signal: AbortSignal;
}

/** Runs a program as this process: parses its flags, runs `main`, and exits. */
export function runProgram(program: Program, main: (start: ProgramContext) => Promise<void>): void {
  const flags = parseFlags(program, process.argv.slice(2));
  const log = createLogger(flags.logLevel);
  const signal = shutdownSignal(log);
  const run = async (): Promise<void> => {
    const tracer = startTracing(program, log);
    await main({ program, flags, log, tracer, signal });
    // This is skipped after a failure, because a process that has lost its leadership must end at once.
    await tracer?.stop();
  };
  // The exit is explicit, so that no reconciler that is still running writes after leadership has ended.
  run().then(
    () => process.exit(0),
    (error: unknown) => {
      log.fatal(getErrorMessage(error));
      log.debug({ err: error }, 'Where it failed');
      process.exit(1);
    },
  );
}

/** Builds a manager's options from the flags. The Lease is in the client's namespace, unless `lease` names another. */
export function buildManagerOptions({ program, flags, log, tracer }: ProgramContext, lease: ObjectKey): ManagerOptions {
  const { name, version } = program;
  const { kubeconfig, context, leaderElect, metricsAddress, probeAddress } = flags;
  const options = { fieldManager: name, userAgent: `${name}/${version}` };
  const inPod = process.env.KUBERNETES_SERVICE_HOST && !kubeconfig && !context;
  const client = inPod ? KubeClient.inCluster(options) : KubeClient.fromKubeconfig({ ...options, kubeconfig, context });
  const { leaseDurationMs, renewDeadlineMs, retryPeriodMs } = completeElectionTimes(flags.electionTimes);
  const election = {
    lease: { name: lease.name, namespace: lease.namespace ?? client.namespace },
    identity: `${process.env.POD_NAME ?? hostname()}_${randomUUID()}`,
    leaseSeconds: leaseDurationMs / 1000,
    renewDeadlineMs,
    retryPeriodMs,
  };
  return { client, log, tracer, election: leaderElect ? election : undefined, metricsAddress, probeAddress };
}

/** The first signal starts a graceful shutdown. A second signal finds no handler, and ends the process. */
function shutdownSignal(log: Logger): AbortSignal {
  const shutdown = new AbortController();
  const begin = (signal: NodeJS.Signals): void => {
    process.off('SIGTERM', begin).off('SIGINT', begin);
    log.info({ signal }, 'Shutting down');
    shutdown.abort();
  };
  process.on('SIGTERM', begin).on('SIGINT', begin);
  return shutdown.signal;
}

/**
 * Starts tracing if the environment asks for it. Otherwise OpenTelemetry is never loaded. A bad setting turns tracing
 * off, and the program runs on.
 */
export function startTracing(program: Program, log: Logger): Tracer | undefined {
  const choice = chooseTracing(process.env);
  if (!choice.on) {
    if (choice.problem) log.warn(`Tracing is off: ${choice.problem}`);
    return undefined;
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const { OtlpTracer } = require('./otlp-tracer') as typeof import('./otlp-tracer');
  log.info('Tracing is on');
  return new OtlpTracer(program, log);
}
