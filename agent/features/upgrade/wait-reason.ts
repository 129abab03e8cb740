import { describeWindowWait, getWindowState } from '../../../lib/api/derive/maintenance-window';
import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import type { State } from '../../failover/protocol/state';
import { formatSenderName } from '../../failover/protocol/wal';

/** Returns what the primary must wait for before it begins the downtime, or undefined if it may begin. */
export function findWaitReason(
  { settings, probe, me }: Pick<State, 'settings' | 'probe' | 'me'>,
  record: ClusterRecord,
  window: string | undefined,
  now: Date,
): string | undefined {
  if (settings.paused) return 'The cluster is paused.';
  const state = getWindowState(window, now);
  if (!state.open) return describeWindowWait(window, state.opensAt);
  const senders = probe.kind === 'primary' ? probe.senders : [];
  const streams = (id: string): boolean =>
    senders.some(({ name, streaming }) => streaming && name === formatSenderName(id, record.term));
  const absent = record.members.filter(({ id }) => id !== me.id && !streams(id)).map(({ id }) => getMemberPod(id));
  if (absent.length > 0) return `Waiting for ${absent.join(', ')} to stream from the primary.`;
  return record.members.length === settings.instances ? undefined : 'Waiting for instances to join or to leave.';
}
