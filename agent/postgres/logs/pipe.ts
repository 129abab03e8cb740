import { execFileSync } from 'node:child_process';
import { constants, existsSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';

/**
 * Puts a named pipe where a program expects to write a file, and reads it for as long as this process lives. Each run
 * of the program is a new stream, so that one which was killed in mid-record leaves nothing for the next to continue.
 */
export function readPipe(file: string, onStream: (stream: Socket) => void): void {
  rmSync(file, { force: true });
  execFileSync('mkfifo', ['-m', '600', file]);
  const listen = (): void => {
    const fd = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const stream = new Socket({ fd, readable: true, writable: false }).unref();
    // Before this one is closed, since a writer that finds no reader fails.
    stream.once('end', () => existsSync(file) && listen());
    onStream(stream);
  };
  listen();
}
