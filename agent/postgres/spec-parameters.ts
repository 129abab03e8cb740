import { isDeepStrictEqual } from 'node:util';
import { replaceFile } from '../files';
import type { ProvenParameters, Volume } from '../volume';
import { ProgramError, run } from './programs';
import { formatParameters } from './settings';

type Values = Record<string, string>;

/** Which set of the spec's `parameters` is in force: the latest, unless PostgreSQL refuses it or cannot start with it. */
export class SpecParameters {
  /** Why the latest are not in force. */
  refusal: string | undefined;
  private accepted: Values = {};
  private startedWith: Values = {};
  private proven: ProvenParameters | undefined;
  /** Those that were last tried, with whatever result. */
  private tried: Values | undefined;

  /** @param folder takes the file for a trial. */
  constructor(
    private readonly volume: Volume,
    private readonly folder: string,
  ) {}

  get inForce(): Readonly<Values> {
    return this.accepted;
  }

  async offer(latest: Values): Promise<void> {
    if (!this.proven) {
      this.proven = await this.volume.readParameters();
      this.accepted = this.proven.reloaded;
    }
    if (isDeepStrictEqual(latest, this.tried)) return;
    this.refusal = isDeepStrictEqual(latest, this.proven.started) ? undefined : await this.check(latest);
    this.tried = latest;
    if (this.refusal === undefined) this.accepted = latest;
  }

  starting(): void {
    this.startedWith = this.accepted;
  }

  /** The server is up, so what it started with is good to fall back on, and so is a reload that needs no restart. */
  async prove(restartPending: boolean): Promise<void> {
    const reloaded = restartPending ? (this.proven?.reloaded ?? {}) : this.accepted;
    const proven = { started: this.startedWith, reloaded };
    if (isDeepStrictEqual(proven, this.proven)) return;
    await this.volume.saveParameters(proven);
    this.proven = proven;
  }

  /** Some values, such as more shared memory than there is, fail only when the server starts. */
  fallBack(why: string): void {
    if (!this.proven || isDeepStrictEqual(this.accepted, this.proven.started)) return;
    const { started, reloaded } = this.proven;
    this.accepted = isDeepStrictEqual(this.accepted, reloaded) ? started : reloaded;
    this.refusal = `PostgreSQL cannot start with spec.parameters, so the earlier ones stay in force: ${why}`;
  }

  /** A file that PostgreSQL refuses would keep every instance from its next start, so it is tried first. */
  private async check(parameters: Values): Promise<string | undefined> {
    const trial = `${this.folder}/postgresql.conf.trial`;
    replaceFile(trial, formatParameters(parameters));
    try {
      await run('postgres', ['-C', 'work_mem', '-D', this.folder, `--config-file=${trial}`]);
    } catch (error) {
      if (!(error instanceof ProgramError) || !error.exited) throw error;
      const faults = [...error.output.matchAll(/(?:LOG|HINT|DETAIL): +(.*?)(?: in file ".*)?$/gm)].map(
        ([, text]) => text,
      );
      return `PostgreSQL refuses spec.parameters, so the earlier ones stay in force: ${faults.join('; ') || error.message}`;
    }
    return undefined;
  }
}
