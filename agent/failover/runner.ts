import { getErrorMessage, isConflict } from '../../kube/errors';
import { PATIENT_TIMEOUT_MS } from '../../kube/retry';
import type { Command, CommandResult } from '../../lib/api/wire/commands';
import type { Database } from '../postgres/operations/database';
import type { Volume } from '../postgres/volume/volume';
import { WriteFailures } from '../runtime/api-contact';
import type { Events } from '../runtime/events';
import { runOutsideFeatures } from '../runtime/feature-scope';
import { type Log, sparingWarner } from '../runtime/log';
import type { RecordStore } from './lease';
import type { Effect, EventReason, Input } from './protocol/io';
import type { Message, Stored } from './protocol/messages';
import type { State } from './protocol/state';
import { step } from './protocol/step';
import { probeLimit, timeoutInForce } from './protocol/timing';
import type { Watchdog } from './watchdog';

const WARNINGS: readonly EventReason[] = [
  'ConnectionFailed',
  'ForcedFailover',
  'PrimaryFenced',
  'FailoverTimeoutWidened',
  'RecordRebuilt',
];

export interface RunnerDependencies {
  readonly store: RecordStore;
  readonly volume: Volume;
  readonly database: Database;
  readonly watchdog: Watchdog;
  readonly events: Events;
  readonly log: Log;
  send(address: string, message: Message, timeoutMs: number): void;
  route(term: number): void;
  /** After each step. */
  stepped(previous: State, state: State): void;
  exit(): void;
}

/** Runs the protocol on the real clock, and carries out its effects. It decides nothing. */
export class FailoverRunner {
  private readonly warn: (message: string, error: unknown) => void;
  private timer: NodeJS.Timeout | undefined;
  private retired = false;
  private readonly writeFailures = new WriteFailures();
  /** The writes that have no answer yet. */
  private readonly unanswered = new Set<Effect & { kind: 'write' }>();

  constructor(
    private current: State,
    private readonly deps: RunnerDependencies,
  ) {
    this.warn = sparingWarner(deps.log);
  }

  get state(): State {
    return this.current;
  }

  /** Why writes of the Lease keep failing, if they do. */
  get leaseWriteError(): string | undefined {
    return this.writeFailures.lasting;
  }

  /** For good. To the other members it is as if this agent had hung, and the watchdog's last deadline stands. */
  retire(): void {
    this.retired = true;
  }

  dispatch(input: Input): readonly Effect[] {
    return this.retired ? [] : runOutsideFeatures(() => this.applyInput(input));
  }

  private applyInput(input: Input): readonly Effect[] {
    const previous = this.current;
    const { state, effects, wakeAt } = step(previous, input, performance.now());
    this.current = state;
    clearTimeout(this.timer);
    if (wakeAt !== Infinity) {
      this.timer = setTimeout(() => this.dispatch({ kind: 'tick' }), Math.ceil(wakeAt - performance.now()));
    }
    for (const effect of effects) this.carryOut(effect);
    this.deps.stepped(previous, state);
    return effects;
  }

  command(command: Command): CommandResult {
    if (this.retired) return { accepted: false, message: 'This instance is running a major upgrade.' };
    const reply = this.dispatch({ kind: 'command', command }).find((effect) => effect.kind === 'reply');
    if (!reply) throw new Error(`The command ${command.kind} got no reply.`);
    this.deps.log.info({ command, accepted: reply.result.accepted }, reply.result.message);
    return reply.result;
  }

  private carryOut(effect: Effect): void {
    const { deps } = this;
    const timeout = timeoutInForce(this.current);
    switch (effect.kind) {
      case 'watchdog':
        return deps.watchdog.set(effect.at);
      case 'write':
        return void this.write(effect, timeout / 2);
      case 'read':
        // An answer that takes longer than the timeout would not keep the leader in office.
        return void this.read(timeout).then((stored) => {
          if (stored) this.dispatch({ kind: 'readDone', sentAt: effect.sentAt });
        });
      case 'save':
        return void deps.volume.saveRecord(effect.record).then(
          () => this.dispatch({ kind: 'saved', record: effect.record }),
          (error: unknown) => this.dispatch({ kind: 'saveFailed', error: getErrorMessage(error) }),
        );
      case 'send':
        return deps.send(effect.address, effect.message, timeout);
      case 'operate':
        return void deps.database
          .operate(effect.operation)
          .then((outcome) => this.dispatch({ kind: 'outcome', id: effect.id, outcome }));
      case 'probe':
        return void deps.database
          .probe(probeLimit(this.current))
          .then((probe) => this.dispatch({ kind: 'probed', probe }));
      case 'route':
        return deps.route(effect.term);
      case 'event':
        return deps.events.record(
          effect.reason,
          effect.message,
          WARNINGS.includes(effect.reason) ? 'Warning' : 'Normal',
        );
      case 'reply':
        return;
      case 'exit':
        return deps.exit();
    }
  }

  /**
   * A write that has no answer after `waitMs` may be on a dead connection, so the protocol is told to try again. It may
   * also just be slow, so it is left running. Both are a compare-and-swap on one version, and at most one of them lands.
   */
  private async write(effect: Effect & { kind: 'write' }, waitMs: number): Promise<void> {
    const { version } = effect.basis;
    const earlier = [...this.unanswered].filter(({ basis }) => basis.version === version).length;
    let told = false;
    const tellFailure = (): void => {
      if (told) return;
      told = true;
      this.dispatch({ kind: 'writeFailed', version });
    };
    // The wait doubles, so that an API server which is slow already does not get ever more requests.
    const timer = setTimeout(tellFailure, waitMs * 2 ** earlier);
    this.unanswered.add(effect);
    const stored = await this.store(effect);
    this.unanswered.delete(effect);
    clearTimeout(timer);
    if (stored) this.dispatch({ kind: 'stored', stored });
    else tellFailure();
  }

  private async store({ basis, content }: Effect & { kind: 'write' }): Promise<Stored | undefined> {
    try {
      const stored = await this.deps.store.write(basis, content, PATIENT_TIMEOUT_MS);
      this.writeFailures.succeeded();
      return stored;
    } catch (error) {
      if (isConflict(error)) await this.read(PATIENT_TIMEOUT_MS);
      // A conflict is ordinary if another write came first. With no later version to explain it, it is a fault.
      if (isConflict(error) && this.current.stored?.version !== basis.version) return undefined;
      this.warn('Could not write the Lease', error);
      this.writeFailures.failed(error);
      return undefined;
    }
  }

  private async read(timeoutMs: number): Promise<Stored | undefined> {
    const stored = await this.deps.store.read(timeoutMs).catch((error: unknown) => {
      this.warn('Could not read the Lease', error);
      return undefined;
    });
    if (stored) this.dispatch({ kind: 'stored', stored });
    return stored;
  }
}
