import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { messageOf } from '../../kube/errors';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import type { Data, Operation, Outcome, Probe } from '../failover/protocol/io';
import type { Position } from '../failover/protocol/messages';
import type { SpaceGuard } from '../features/storage/space-guard';
import type { Credentials } from '../runtime/credentials';
import type { Environment } from '../runtime/environment';
import type { Log } from '../runtime/log';
import { Configuration } from './configuration';
import { type Creation, initialize } from './creation';
import { halt, prepareShutdown } from './halt';
import { Instance } from './instance';
import { Prober } from './prober';
import { majorOf } from './programs';
import { enforce, promote } from './promotion';
import { copy, follow, rewind } from './rejoin';
import type { Volume } from './volume';

const DONE: Outcome = { kind: 'done' };

/** PostgreSQL as the protocol sees it: operations, one at a time, and probes. */
export class Database {
  /** Makes the first data, in place of an empty database. */
  creation: Creation | undefined;
  /** The last step before a handover's shutdown, while the server still serves. */
  beforeShutdown: ((signal: AbortSignal) => Promise<void>) | undefined;
  /** Is told of halts and promotions, so that no promotion is tried on a volume that has no room for it. */
  space: Pick<SpaceGuard, 'afterHalt' | 'beforePromotion'> | undefined;
  private readonly prober: Prober;
  private current: { cancel: AbortController; ended: Promise<unknown> } | undefined;
  private data: Data = { kind: 'none' };

  private constructor(readonly instance: Instance) {
    this.prober = new Prober(instance);
  }

  static async open(
    environment: Environment,
    volume: Volume,
    config: InstanceConfig,
    credentials: Credentials,
    log: Log,
  ): Promise<Database> {
    const major = await majorOf('postgres');
    const configuration = new Configuration(environment, volume, major, config, credentials);
    await configuration.update(config, credentials);
    const dataDir = path.join(await realpath(environment.volumeDir), path.basename(environment.dataDir));
    return new Database(new Instance(dataDir, volume, configuration, log));
  }

  onExit(listener: (error: string) => void): void {
    this.instance.server.whenItCrashes(listener);
  }

  probe(timeoutMs: number): Promise<Probe> {
    return this.prober.probe(timeoutMs);
  }

  /** Cancels the operation under way, and starts this one when that has ended. It never rejects. */
  operate(operation: Operation): Promise<Outcome> {
    const { log } = this.instance;
    const [previous, cancel] = [this.current, new AbortController()];
    previous?.cancel.abort();
    const ended = (async (): Promise<Outcome> => {
      await previous?.ended;
      const startedAt = performance.now();
      try {
        cancel.signal.throwIfAborted();
        log.debug({ operation }, 'Starting');
        const outcome = await this.perform(operation, cancel.signal);
        log.info({ operation: operation.kind, ms: Math.round(performance.now() - startedAt), outcome }, 'Done');
        return outcome;
      } catch (error) {
        if (!cancel.signal.aborted) log.error({ operation: operation.kind, error: messageOf(error) }, 'Failed');
        return { kind: 'failed', error: messageOf(error) };
      }
    })();
    this.current = { cancel, ended };
    return ended;
  }

  private async perform(operation: Operation, signal: AbortSignal): Promise<Outcome> {
    const { instance } = this;
    switch (operation.kind) {
      case 'halt':
        this.data = await halt(instance, operation.stop, signal);
        await this.space?.afterHalt();
        return { kind: 'halted', data: this.data };
      case 'initialize':
        await initialize(instance, signal, this.creation);
        return this.perform({ kind: 'halt', stop: 'keep' }, signal);
      case 'follow':
        return follow(instance, operation.upstream, this.position(), signal).then(() => DONE);
      case 'rewind':
        return rewind(instance, operation.upstream, this.position(), signal).then(() => DONE);
      case 'copy':
        return copy(instance, operation.upstream, signal).then(() => DONE);
      case 'promote':
        await this.space?.beforePromotion();
        return promote(instance, operation.timeline, operation.position, signal);
      case 'enforce':
        return enforce(instance, operation.senderNames, operation.k, signal);
      case 'checkpoint':
        return prepareShutdown(instance, signal)
          .finally(() => this.beforeShutdown?.(signal))
          .then(() => DONE);
    }
  }

  private position(): Position {
    if (this.data.kind === 'none') throw new Error('There is no data.');
    return this.data.position;
  }
}
