import { isDeepStrictEqual } from 'node:util';
import { replaceFile } from '../../runtime/files';
import { ProgramError, run } from '../server/programs';
import type { ProvenParameters, Volume } from '../volume/volume';
import { formatParameters } from './settings';

type ParameterValues = Record<string, string>;

/** The failures in recovery since a server was last up, or since the spec changed. */
interface RecoveryFailures {
  count: number;
  /** The set that was given up for them. */
  suspected?: ParameterValues;
  /** Whether the earlier set has failed too, so that the cause is another. */
  cleared?: boolean;
}

/** Which set of the spec's `parameters` is in force: the latest, unless PostgreSQL refuses it or cannot start with it. */
export class SpecParameters {
  /** Why the latest are not in force. */
  refusal: string | undefined;
  private accepted: ParameterValues = {};
  private startedWith: ParameterValues = {};
  private proven: ProvenParameters | undefined;
  /** Those that were last tried, with whatever result. */
  private tried: ParameterValues | undefined;
  private failures: RecoveryFailures = { count: 0 };

  /** @param folder takes the file for a trial. */
  constructor(
    private readonly volume: Volume,
    private readonly folder: string,
  ) {}

  get inForce(): Readonly<ParameterValues> {
    return this.accepted;
  }

  async offer(latest: ParameterValues): Promise<void> {
    if (!this.proven) {
      this.proven = await this.volume.readParameters();
      this.accepted = this.proven.reloaded;
    }
    if (isDeepStrictEqual(latest, this.tried)) return;
    this.refusal = isDeepStrictEqual(latest, this.proven.started) ? undefined : await this.validate(latest);
    this.tried = latest;
    this.failures = { count: 0 };
    if (this.refusal === undefined) this.accepted = latest;
  }

  /** @param raised replaces lower values for this start, which therefore proves nothing about those. */
  recordStart(raised: ParameterValues): void {
    this.startedWith = { ...this.accepted, ...raised };
  }

  /** The server is up, so what it started with is good to fall back on, and so is a reload that needs no restart. */
  async recordSuccess(restartPending: boolean): Promise<void> {
    this.failures = { count: 0 };
    const reloaded = restartPending ? (this.proven?.reloaded ?? {}) : this.accepted;
    const proven = { started: this.startedWith, reloaded };
    if (isDeepStrictEqual(proven, this.proven)) return;
    await this.volume.saveParameters(proven);
    this.proven = proven;
  }

  /** Some values, such as more shared memory than there is, fail only when the server starts. */
  fallBack(reason: string): void {
    if (!this.proven) return;
    const { started, reloaded } = this.proven;
    if (isDeepStrictEqual(this.accepted, started) || isDeepStrictEqual(this.startedWith, started)) return;
    this.accepted = isDeepStrictEqual(this.accepted, reloaded) ? started : reloaded;
    this.refusal = `PostgreSQL cannot start with spec.parameters, so the earlier ones stay in force: ${reason}`;
  }

  /**
   * Others, such as too few locks for a prepared transaction, fail only on the data. Recovery fails for other reasons
   * too, so a standby gets a second try. A promotion gets none, since another instance would take over and fail alike.
   */
  recordRecoveryFailure(reason: string, promoting: boolean): void {
    const { failures, proven, startedWith } = this;
    if (failures.suspected) {
      this.accepted = failures.suspected;
      this.refusal = undefined;
      this.failures = { count: 0, cleared: true };
      return;
    }
    const hasWorked = [proven?.started, proven?.reloaded].some((set) => isDeepStrictEqual(set, startedWith));
    if (failures.cleared || hasWorked) return;
    failures.count += 1;
    if (!promoting && failures.count < 2) return;
    const latest = this.accepted;
    const refusedBefore = this.refusal !== undefined;
    this.fallBack(reason);
    if (this.accepted !== latest && !refusedBefore) failures.suspected = latest;
  }

  /** A file that PostgreSQL refuses would keep every instance from its next start, so it is tried first. */
  private async validate(parameters: ParameterValues): Promise<string | undefined> {
    const trial = `${this.folder}/postgresql.conf.trial`;
    replaceFile(trial, formatParameters(parameters));
    try {
      await run('postgres', ['-C', 'work_mem', '-D', this.folder, `--config-file=${trial}`]);
    } catch (error) {
      if (!(error instanceof ProgramError) || !error.exited) throw error;
      const errors = [...error.output.matchAll(/(?:LOG|HINT|DETAIL): +(.*?)(?: in file ".*)?$/gm)].map(
        ([, text]) => text,
      );
      return `PostgreSQL refuses spec.parameters, so the earlier ones stay in force: ${errors.join('; ') || error.message}`;
    }
    return undefined;
  }
}
