import { randomBytes } from 'node:crypto';
import type { KubeClient } from '../../kube/client';
import { isAlreadyExists, isTransient } from '../../kube/errors';
import { formatKey, type KubeObject, timestamp } from '../../kube/objects';
import { Event } from '../../kube/resources';
import { log } from '../log';
import { SyncLoop } from './sync-loop';

/** Reports a problem with an object in the stand-in's log, and as a Warning event for `kubectl describe`. */
export function recordWarning(client: KubeClient, object: KubeObject, reason: string, message: string): void {
  const { name, namespace, uid } = object.metadata;
  log(`${object.kind} ${formatKey(object.metadata)}: ${reason}: ${message}`);
  const event: Event = {
    metadata: { name: `${name.slice(0, 200)}.${randomBytes(8).toString('hex')}`, namespace },
    involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
    type: 'Warning',
    reason,
    message,
    source: { component: 'sandbox-node' },
    firstTimestamp: timestamp(),
    lastTimestamp: timestamp(),
  };
  // Callers report a problem only once, so a transient error is retried. If the event is refused, only the log has it.
  new SyncLoop(`Event for ${formatKey(object.metadata)}`, async () => {
    await client.create(Event, event).catch((error: unknown) => {
      if (isTransient(error) && !isAlreadyExists(error)) throw error;
    });
  }).request();
}
