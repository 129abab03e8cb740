import { connect, type Socket } from 'node:net';
import { getErrorMessage } from '../../../kube/errors';
import { backoffDelay } from '../../../kube/retry';
import { splitAddress } from '../../../lib/api/v1/cluster/audit';

export interface SyslogOptions {
  /** The HOSTNAME of each message. */
  readonly hostname: string;
  /** Gets each message that was not sent, and never will be. */
  readonly onDrop: (message: string) => void;
  readonly maxBytes?: number;
  /** How long a connection may take to open, or to take more. */
  readonly patienceMs?: number;
}

/** The facility "log audit", at the severity "informational". */
const PRIORITY = 13 * 8 + 6;

interface Entry {
  readonly message: string;
  readonly frame: Buffer;
}

/** Sends RFC 5424 messages over TCP, framed by their length as in RFC 6587. It never makes its caller wait. */
export class SyslogSender {
  /** Why messages do not get through, while they do not. */
  error: string | undefined;
  private queue: Entry[] = [];
  /** Handed to the socket, but not yet taken by the kernel. */
  private writing: Entry[] = [];
  private bytes = 0;
  private socket: Socket | undefined;
  private timer: NodeJS.Timeout | undefined;
  private failures = 0;

  constructor(
    readonly address: string,
    private readonly options: SyslogOptions,
  ) {
    this.connect();
  }

  get idle(): boolean {
    return this.bytes === 0;
  }

  send(message: string): void {
    const { hostname, onDrop, maxBytes = 8 * 2 ** 20 } = this.options;
    const line = `<${PRIORITY}>1 ${new Date().toISOString()} ${hostname} postgresql - audit - ${message}`;
    const frame = Buffer.from(`${Buffer.byteLength(line)} ${line}`);
    if (this.bytes + frame.length > maxBytes) return onDrop(message);
    this.bytes += frame.length;
    this.queue.push({ message, frame });
    this.write();
  }

  /** Returns the messages that were still to be sent. */
  close(): string[] {
    const { socket } = this;
    this.socket = undefined;
    clearTimeout(this.timer);
    socket?.destroy();
    return [...this.writing.splice(0), ...this.queue.splice(0)].map(({ message }) => message);
  }

  private connect(): void {
    const { host, port } = splitAddress(this.address);
    if (port > 65_535) return void (this.error = `${port} is not a port`);
    const socket = (this.socket = connect({ host, port, keepAlive: true, keepAliveInitialDelay: 5000 }).unref());
    let opened = false;
    let fault: string | undefined;
    this.after(this.patienceMs, () => socket.destroy(new Error('it does not answer')));
    socket.on('connect', () => {
      opened = true;
      clearTimeout(this.timer);
      if (this.idle) this.error = undefined;
      this.write();
    });
    socket.on('error', (error) => (fault = getErrorMessage(error) || 'no address of it takes connections'));
    socket.resume().on('close', () => {
      if (this.socket !== socket) return;
      // A receiver may close a connection that is idle. That is a fault only if the next one fails.
      if (!opened || !this.idle) this.error = fault ?? 'it closed the connection';
      this.socket = undefined;
      this.queue = [...this.writing.splice(0), ...this.queue];
      this.after(backoffDelay(++this.failures, { initialMs: 100, maxMs: 5000 }), () => this.connect());
    });
  }

  private write(): void {
    const { socket } = this;
    if (!socket?.writable || socket.connecting || this.writing.length > 0 || this.queue.length === 0) return;
    // Few at a time, since all of them are sent again if the connection breaks.
    const batch = (this.writing = this.queue.splice(0, 256));
    const frames = Buffer.concat(batch.map(({ frame }) => frame));
    // The connection stays: what the kernel holds for it would be lost with it.
    this.after(this.patienceMs, () => (this.error = 'it takes no more data'));
    socket.write(frames, (error) => {
      if (error || this.socket !== socket || socket.destroyed) return;
      clearTimeout(this.timer);
      [this.writing, this.bytes, this.failures, this.error] = [[], this.bytes - frames.length, 0, undefined];
      this.write();
    });
  }

  private get patienceMs(): number {
    return this.options.patienceMs ?? 5000;
  }

  private after(ms: number, action: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms).unref();
  }
}
