import { type ChildProcess, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { chmod, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../runtime/log';
import type { Access, Configuration } from '../config/configuration';
import type { Parameters } from '../config/settings';
import type { ServerRecord } from '../logs/record';
import { type LogObserver, ServerOutput } from '../logs/server-output';
import { isStrayWriter, isUnconfirmedCommit } from '../logs/session-problems';
import { readControl } from './control-data';
import { endProcesses, serverProcesses } from './processes';
import { programEnvironment, signalProcess } from './programs';

const FAST_STOP_LIMIT_MS = 60_000;

/** How long the log collector gets to pass on why the server has failed. */
const FINAL_LOG_WAIT_MS = 100;

/** A volume that is full or fails, and a primary that has raised a setting, which the next start matches. */
const ERRORS_UNRELATED_TO_SPEC =
  /No space left on device|Disk quota exceeded|Input\/output error|insufficient parameter settings|hot standby is not possible/;

/** The postmaster, as a child of the agent. It always starts as a standby. */
export class Server {
  /** The port that it was started with, which also names its socket. */
  port = 0;
  /** Whether it was told to promote, and so may write WAL of its own. */
  promoting = false;
  /** Whether this start was told to promote, and ended by itself before it was opened to clients. */
  failedToPromote = false;
  /** The last fatal error of this start. */
  complaint = '';
  /** The commits that clients were told of although no standby had confirmed them, since the agent started. */
  unconfirmedCommits = 0;
  readonly output: ServerOutput;
  /** Whether this start has got as far as looking at the data. */
  private recovering = false;
  /** When this instance last stopped being the primary, in milliseconds since the epoch. */
  private demotedAt = -Infinity;
  private child: ChildProcess | undefined;
  private stopping = false;
  private unconfirmedCommitListener: () => void = () => undefined;
  private crashListener: (error: string) => void = () => undefined;

  constructor(
    /** With no symbolic link in it, as `/proc` shows it. */
    readonly dataDir: string,
    private readonly configuration: Configuration,
    log: Log,
    observer: LogObserver,
  ) {
    this.output = new ServerOutput(configuration.logFolder, log, {
      interceptLogRecord: (record) => observer.interceptLogRecord(record),
      onLogRecord: (record) => {
        this.inspectLogRecord(record);
        observer.onLogRecord(record);
      },
    });
  }

  get running(): boolean {
    return this.child !== undefined;
  }

  /** The postmaster's process ID. */
  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Whether it takes connections, by the line that `pg_ctl` reads. */
  get ready(): boolean {
    return this.readLockFile()?.[7]?.trim() === 'ready';
  }

  onCrash(listener: (error: string) => void): void {
    this.crashListener = listener;
  }

  whenCommitIsUnconfirmed(listener: () => void): void {
    this.unconfirmedCommitListener = listener;
  }

  /** Resolves once it can take signals, which may be long before it takes connections. */
  async start(access: Access, overrides: Parameters, signal: AbortSignal): Promise<void> {
    await this.abort();
    this.port = this.configuration.placement.port;
    // No server runs, but PostgreSQL would believe these if another process has been given the number in them.
    const socketLock = path.join(this.configuration.placement.socketDir, `.s.PGSQL.${this.port}.lock`);
    for (const file of [this.file('postmaster.pid'), socketLock]) await rm(file, { force: true });
    // A kubelet that applies fsGroup makes the directory writable for the group, which PostgreSQL refuses.
    await chmod(this.dataDir, 0o700);
    await writeFile(this.file('standby.signal'), '');
    // It is read last, so ALTER SYSTEM could override what the protocol rests on.
    await writeFile(this.file('postgresql.auto.conf'), '');
    signal.throwIfAborted();

    this.output.listen();
    this.configuration.prepareStart(access, overrides);
    const args = ['-D', this.dataDir, `--config-file=${this.configuration.file}`];
    const env = programEnvironment({ PGSERVICEFILE: this.configuration.serviceFile });
    this.supervise(spawn('postgres', args, { env, detached: true, stdio: ['ignore', 'ignore', 'pipe'] }));
    await this.until(() => this.readLockFile() !== undefined, signal, 2);
  }

  /** Polls while the server lives. */
  async until(condition: () => boolean | Promise<boolean>, signal: AbortSignal, intervalMs = 5): Promise<void> {
    for (let polls = 1; !(await condition()); polls++) {
      if (!this.running) throw new Error('PostgreSQL has stopped.');
      await sleep(polls < 200 ? intervalMs : 100, undefined, { signal });
    }
  }

  reload(): void {
    // Before it has written its lock file, it has no handler for the signal, which would end it.
    if (this.readLockFile()) this.child?.kill('SIGHUP');
  }

  /** What `pg_ctl promote` does. It needs no connection, and may be repeated. */
  async requestPromotion(): Promise<void> {
    this.promoting = true;
    await writeFile(this.file('promote'), '');
    this.child?.kill('SIGUSR1');
  }

  /** A fast shutdown, which sends the standbys all WAL. It turns into an immediate one if it must. */
  async stop(signal: AbortSignal): Promise<void> {
    this.stopping = true;
    this.child?.kill('SIGINT');
    let limit = performance.now() + FAST_STOP_LIMIT_MS;
    for (let polls = 1; this.running && !signal.aborted && performance.now() < limit; polls++) {
      await sleep(5);
      // With its last checkpoint written, it only waits for standbys, and one that is cut off would hold it up.
      if (polls % 40 === 0 && (await readControl(this.dataDir)).state.startsWith('shut down')) {
        limit = Math.min(limit, performance.now() + 300);
      }
    }
    await this.abort();
  }

  /** An immediate shutdown. No session gets another answer, not even one that waits for a synchronous standby. */
  async abort(): Promise<void> {
    this.stopping = true;
    await endProcesses(
      () => [...serverProcesses(this.dataDir).map(({ pid }) => pid), ...(this.child?.pid ? [this.child.pid] : [])],
      'SIGQUIT',
      300,
    );
    if (this.promoting) this.demotedAt = Date.now();
    this.promoting = false;
  }

  async endWalReceiver(): Promise<void> {
    const receivers = (): number[] =>
      serverProcesses(this.dataDir)
        .filter(({ title }) => title.startsWith('postgres: walreceiver'))
        .map(({ pid }) => pid);
    await endProcesses(receivers, 'SIGTERM', 1000);
  }

  private supervise(child: ChildProcess): void {
    [this.child, this.stopping] = [child, false];
    [this.complaint, this.recovering] = ['', false];
    this.failedToPromote = false;
    if (child.stderr) this.output.readPlain(child.stderr);
    let failedAs: 'standby' | 'candidate' | undefined;
    child.on('close', (code) => code === 1 && this.handleFailedStart(failedAs));
    const ended = (how: string): void => {
      if (this.child !== child) return;
      this.child = undefined;
      this.failedToPromote = !this.stopping && !this.configuration.access.admitsClients;
      if (!this.stopping) this.crashListener(`PostgreSQL ended with ${how}. ${this.complaint}`.trim());
    };
    child.on('error', (error) => ended(error.message));
    child.on('exit', (code, signal) => {
      if (!this.stopping) failedAs = this.configuration.access.admitsClients ? 'standby' : 'candidate';
      const how = signal ?? `exit code ${code}`;
      if (signal || this.stopping) return ended(how);
      child.on('close', () => ended(how));
      setTimeout(() => ended(how), FINAL_LOG_WAIT_MS);
    });
  }

  /** @param failedAs is undefined if the server was told to stop. */
  private handleFailedStart(failedAs: 'standby' | 'candidate' | undefined): void {
    const { spec } = this.configuration;
    // It failed before it looked at the data, so its settings are at fault.
    if (!this.recovering) return spec.fallBack(this.complaint);
    if (!failedAs || this.complaint === '' || ERRORS_UNRELATED_TO_SPEC.test(this.complaint)) return;
    spec.recordRecoveryFailure(this.complaint, failedAs === 'candidate');
  }

  private inspectLogRecord(record: ServerRecord): void {
    const { user, pid, error_severity: severity, message } = record;
    if (pid && this.running && !this.promoting && isStrayWriter(record, this.demotedAt)) signalProcess(pid, 'SIGTERM');
    if (isUnconfirmedCommit(record)) {
      this.unconfirmedCommits += 1;
      this.unconfirmedCommitListener();
    }
    // What a session has logged says nothing of the server, and a client chooses its text.
    if (user !== undefined) return;
    this.recovering ||= /^database system (shutdown )?was /.test(message);
    // A process that panics ends by signal 6, and its own last words say more than that.
    const killed = message.includes('was terminated by signal') && !this.complaint.startsWith('PANIC');
    if (['FATAL', 'PANIC'].includes(severity) || killed) {
      this.complaint = `${severity}:  ${message}`;
    }
  }

  /** The lines of `postmaster.pid`, if this server wrote it. */
  private readLockFile(): string[] | undefined {
    try {
      const lines = readFileSync(this.file('postmaster.pid'), 'utf8').split('\n');
      return this.child && Number(lines[0]) === this.child.pid ? lines : undefined;
    } catch {
      return undefined;
    }
  }

  private file(name: string): string {
    return path.join(this.dataDir, name);
  }
}
