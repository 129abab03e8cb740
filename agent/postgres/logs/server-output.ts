import { execFileSync } from 'node:child_process';
import { constants, existsSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { readLines } from '../../runtime/lines';
import { createUnfilteredLog, type Log } from '../../runtime/log';
import { CsvReader } from './csv';
import { LOG_FILES } from './parameters';
import { getLogLevel, parseCsvRecord, parsePlainRecord, type ServerRecord } from './record';
import { redactRecord } from './redact';

const IGNORED_MESSAGES = new RegExp(
  [
    // A server logs these once a second while it has no upstream, or is starting.
    'definition of service "leader" not found',
    '^the database system is (starting up|not yet|not accepting)',
    // The agent does the archiving, so the server has no `archive_command`, and would warn of that at every segment.
    '^"?archive_mode"? enabled, yet',
    '^(redirecting|ending|Future) log output ',
  ].join('|'),
);

export interface LogObserver {
  /** Gets each record before its passwords are removed. Returns true to keep the record out of the log. */
  interceptLogRecord(record: ServerRecord): boolean;
  /** Gets each record that was logged. */
  onLogRecord(record: ServerRecord): void;
}

/** Turns everything that PostgreSQL logs into lines of JSON with no passwords in them. */
export class ServerOutput {
  private listening = false;
  private readonly log: Log;

  constructor(
    private readonly folder: string,
    log: Log,
    private readonly observer: LogObserver,
  ) {
    this.log = createUnfilteredLog(log);
  }

  /**
   * Creates the log pipes. Call this before a server starts, or it writes ordinary files that fill the pod's memory.
   */
  listen(): void {
    if (this.listening) return;
    const { folder } = this;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    readPipe(path.join(folder, LOG_FILES.stray), (stream) => this.readPlain(stream));
    readPipe(path.join(folder, LOG_FILES.records), (stream) => {
      const reader = new CsvReader((row) => this.handleRecord(parseCsvRecord(row)));
      stream.setEncoding('utf8').on('data', (text: string) => reader.write(text));
    });
    this.listening = true;
  }

  readPlain(stream: Readable): void {
    readLines(stream, (line) => {
      const record = parsePlainRecord(line);
      if (record) this.handleRecord(record);
    });
  }

  private handleRecord(raw: ServerRecord): void {
    if (this.observer.interceptLogRecord(raw) || IGNORED_MESSAGES.test(raw.message)) return;
    const record = redactRecord(raw);
    const { message, ...fields } = record;
    this.log[getLogLevel(record)]({ logger: 'postgres', ...fields }, '%s', message);
    this.observer.onLogRecord(record);
  }
}

/**
 * Puts a named pipe where a program expects to write a file, and reads it for as long as this process lives. Each run
 * of the program gets a new stream, so that a record which a killed run left unfinished is not joined to the next run's
 * output.
 */
function readPipe(file: string, onStream: (stream: Socket) => void): void {
  rmSync(file, { force: true });
  execFileSync('mkfifo', ['-m', '600', file]);
  const listen = (): void => {
    const fd = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const stream = new Socket({ fd, readable: true, writable: false }).unref();
    // The pipe is reopened before this stream is closed, because a writer that finds no reader fails.
    stream.once('end', () => existsSync(file) && listen());
    onStream(stream);
  };
  listen();
}
