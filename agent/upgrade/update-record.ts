import { setTimeout as sleep } from 'node:timers/promises';
import { isConflict } from '../../kube/errors';
import { PATIENT_TIMEOUT_MS } from '../../kube/retry';
import type { ClusterRecord } from '../../lib/api/wire/record';
import type { RecordStore } from '../failover/lease';
import { findRecord } from '../failover/protocol/record';
import { createThrottledWarn, type Log } from '../runtime/log';

const FIRST_REQUEST_MS = 5000;

/**
 * Reads the record, applies `step` and writes the result. It retries until the write succeeds or `step` returns
 * undefined, and resolves to the record as it is then.
 */
export type UpdateRecord = (
  step: (record: ClusterRecord) => ClusterRecord | undefined,
  signal: AbortSignal,
) => Promise<ClusterRecord | undefined>;

export function createRecordUpdater(store: RecordStore, log: Log): UpdateRecord {
  const warn = createThrottledWarn(log);
  return async (step, signal) => {
    let timeoutMs = FIRST_REQUEST_MS;
    for (;;) {
      signal.throwIfAborted();
      try {
        const stored = await store.read(timeoutMs);
        const record = findRecord(stored);
        const next = record && step(record);
        return next ? findRecord(await store.write(stored, next, timeoutMs)) : record;
      } catch (error) {
        if (!isConflict(error)) warn('Could not record a step of the upgrade', error);
        // The first attempt times out early in case the connection is dead. Later attempts wait longer, for a slow API
        // server.
        if (!isConflict(error)) timeoutMs = Math.min(2 * timeoutMs, PATIENT_TIMEOUT_MS);
        await sleep(isConflict(error) ? 20 : 500, undefined, { signal });
      }
    }
  };
}
