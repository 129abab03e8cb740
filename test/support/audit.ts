import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { sandboxUnderTest } from './sandbox';

/** A request that the API server received to change something, whether or not anything changed. */
export interface Write {
  /** The sender, such as `system:serviceaccount:<namespace>:<name>`. The tests themselves are `kubernetes-admin`. */
  readonly user: string;
  readonly verb: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly code: number;
}

function readFrom(file: string, offset: number): string {
  const buffer = Buffer.alloc(statSync(file).size - offset);
  const descriptor = openSync(file, 'r');
  readSync(descriptor, buffer, 0, buffer.length, offset);
  closeSync(descriptor);
  return buffer.toString();
}

function toWrite(line: string): Write {
  const { user, verb, objectRef = {}, responseStatus } = JSON.parse(line);
  const { resource, subresource, namespace, name } = objectRef;
  return { user: user.username, verb, resource, subresource, namespace, name, code: responseStatus?.code };
}

/** Returns a function that lists the writes which the sandbox's API server has received since this call. */
export function recordWrites(sandbox = sandboxUnderTest()): () => Write[] {
  const { auditLog } = sandbox.layout;
  const offset = statSync(auditLog).size;
  // What follows the last newline is empty, or still being written.
  return () => readFrom(auditLog, offset).split('\n').slice(0, -1).map(toWrite);
}
