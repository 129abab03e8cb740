import type { Convertible } from './conversion/review';
import { ConversionWebhook } from './conversion/webhook';
import { Manager } from './manager';
import { buildManagerOptions, runProgram } from './program';

export interface ControllerProgram {
  /**
   * The id of the program's `CustomController`. It also names the Lease, the field manager and the children's
   * `managed-by`.
   */
  readonly name: string;
  /** The kinds that the program defines. Those that have older versions are converted by its webhook. */
  readonly kinds: readonly Convertible[];
  /** The program's version, for `--version` and the user agent. @default '0.0.0' */
  readonly version?: string;
}

/**
 * Runs a controller as this process, until SIGTERM: flags, logs, probes, metrics, leader election and the conversion
 * webhook. `register` adds the reconcilers.
 */
export function runController(
  { name, kinds, version = '0.0.0' }: ControllerProgram,
  register: (manager: Manager) => unknown,
): void {
  const converted = kinds.filter(({ olderVersions }) => olderVersions.length > 0);
  const program = { name, version, converts: converted.length > 0 };
  runProgram(program, async (start) => {
    const { flags, log, signal } = start;
    const options = buildManagerOptions(start, { name });
    const { client } = options;
    const service = { name: `${name}-webhook`, namespace: client.namespace };
    const address = flags.webhookAddress;
    const webhook = address && new ConversionWebhook({ client, log, kinds: converted, address, service });
    const manager = new Manager({ ...options, managedBy: name, unready: webhook && (() => webhook.unready) });
    manager.metrics.includeProcess();
    await register(manager);
    log.info({ version }, 'Starting');
    webhook?.start();
    await manager.run(signal).finally(() => webhook?.stop());
  });
}
