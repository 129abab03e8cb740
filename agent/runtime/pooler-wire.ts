import type { Socket } from 'node:net';
import type { z } from 'zod';
import { LINK_TIMEOUT_MS } from '../../lib/api/wire/pooler';
import { readLines } from './lines';

/** Reads one end of a link. It ends the link at anything that it cannot read, and at silence. */
export function receive<T>(socket: Socket, schema: z.ZodType<T>, onMessage: (message: T) => void): void {
  const silence = setTimeout(() => socket.destroy(), LINK_TIMEOUT_MS);
  socket.setNoDelay();
  for (const event of ['error', 'end']) socket.on(event, () => socket.destroy());
  socket.on('close', () => clearTimeout(silence));
  readLines(socket, (line) => {
    let message: T;
    try {
      message = schema.parse(JSON.parse(line));
    } catch {
      return void socket.destroy();
    }
    silence.refresh();
    onMessage(message);
  });
}

export function send(socket: Socket, message: object): void {
  if (socket.writableNeedDrain) socket.destroy();
  else socket.write(`${JSON.stringify(message)}\n`);
}
