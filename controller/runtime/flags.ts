import { Command, InvalidArgumentError, Option } from 'commander';
import { getErrorMessage } from '../../kube/errors';
import { type BindAddress, parseBindAddress } from './http-server';
import { type ElectionTimes, findElectionTimeProblem } from './leader-election';

export interface Program {
  readonly name: string;
  readonly version: string;
  /** Whether the program has a conversion webhook. */
  readonly converts?: boolean;
}

export interface Flags {
  readonly metricsAddress: BindAddress | undefined;
  readonly probeAddress: BindAddress | undefined;
  readonly webhookAddress: BindAddress | undefined;
  readonly leaderElect: boolean;
  readonly electionTimes: Partial<ElectionTimes>;
  readonly logLevel: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

interface ParsedOptions extends Omit<Flags, 'metricsAddress' | 'probeAddress' | 'webhookAddress' | 'electionTimes'> {
  readonly leaderElectLeaseDuration?: number;
  readonly leaderElectRenewDeadline?: number;
  readonly leaderElectRetryPeriod?: number;
  readonly metricsBindAddress: string;
  readonly healthProbeBindAddress: string;
  readonly webhookBindAddress?: string;
}

function checkAddress(text: string): string {
  try {
    parseBindAddress(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(getErrorMessage(error));
  }
}

function parseBoolean(text: string): boolean {
  if (text !== 'true' && text !== 'false') throw new InvalidArgumentError('Use true or false.');
  return text === 'true';
}

function parseMilliseconds(text: string): number {
  const [, digits, unit] = /^(\d{1,6})(ms|s|m)$/.exec(text) ?? [];
  const milliseconds = Number(digits) * (unit === 'm' ? 60_000 : unit === 's' ? 1000 : 1);
  if (!(milliseconds > 0)) throw new InvalidArgumentError('Write it like 500ms, 15s or 2m.');
  return milliseconds;
}

/**
 * Parses the flags that controllers commonly take. On an error or `--help`, `command` prints a message and ends the
 * process.
 */
export function parseFlags(program: Program, argv: readonly string[], command: Command = new Command()): Flags {
  if (program.converts) {
    command.option('--webhook-bind-address <address>', 'where to serve conversions; 0 for nowhere', checkAddress, '0');
  }
  const given = command
    .name(program.name)
    .version(program.version)
    .option('--metrics-bind-address <address>', 'where to serve /metrics; 0 for nowhere', checkAddress, ':8080')
    .option(
      '--health-probe-bind-address <address>',
      'where to serve /healthz and /readyz; 0 for nowhere',
      checkAddress,
      ':8081',
    )
    .addOption(
      new Option('--leader-elect [true|false]', 'reconcile only while holding the Lease; needed with several replicas')
        .preset('true')
        .argParser(parseBoolean)
        .default(false),
    )
    .option(
      '--leader-elect-lease-duration <duration>',
      'how long other replicas wait for a leader that does not renew (default: 15s)',
      parseMilliseconds,
    )
    .option(
      '--leader-elect-renew-deadline <duration>',
      'how long the leader works on without a renewal (default: two thirds of the lease duration)',
      parseMilliseconds,
    )
    .option(
      '--leader-elect-retry-period <duration>',
      'the time between renewals (default: a fifth of the renew deadline)',
      parseMilliseconds,
    )
    .addOption(
      new Option('--log-level <level>', 'the least that is logged')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    )
    .option('--kubeconfig <file>', "use this file, not the pod's service account")
    .option('--context <name>', "the kubeconfig's context")
    .parse(argv, { from: 'user' })
    .opts<ParsedOptions>();
  const {
    metricsBindAddress,
    healthProbeBindAddress,
    webhookBindAddress,
    leaderElectLeaseDuration: leaseDurationMs,
    leaderElectRenewDeadline: renewDeadlineMs,
    leaderElectRetryPeriod: retryPeriodMs,
    ...rest
  } = given;
  const electionTimes = { leaseDurationMs, renewDeadlineMs, retryPeriodMs };
  const invalid = findElectionTimeProblem(electionTimes);
  if (invalid) {
    const flag = invalid.time === 'renewDeadline' ? 'renew-deadline' : 'retry-period';
    command.error(`error: --leader-elect-${flag} ${invalid.problem}. Lower it, or leave it out.`);
  }
  return {
    ...rest,
    electionTimes,
    metricsAddress: parseBindAddress(metricsBindAddress),
    probeAddress: parseBindAddress(healthProbeBindAddress),
    webhookAddress: parseBindAddress(webhookBindAddress ?? '0'),
  };
}
