import type { Socket } from 'node:net';
import type { z } from 'zod';
import { LINK_TIMEOUT_MS } from '../../lib/api/wire/pooler';
import { readLines } from './lines';

/**
 * Reads the messages of a link between a pooler and an agent. It closes the link after an invalid message or a
 * time-out.
 */
export function receiveMessages<T>(socket: Socket, schema: z.ZodType<T>, onMessage: (message: T) => void): void {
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

/** Sends a message as a line of JSON. It closes the link instead if the other end has stopped reading. */
export function sendMessage(socket: Socket, message: object): void {
  if (socket.writableNeedDrain) socket.destroy();
  else socket.write(`${JSON.stringify(message)}\n`);
}
