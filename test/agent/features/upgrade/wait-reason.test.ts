import type { Settings } from '../../../../agent/failover/protocol/io';
import { formatSenderName } from '../../../../agent/failover/protocol/wal';
import { findWaitReason } from '../../../../agent/features/upgrade/wait-reason';
import { A, B, C, serving } from '../../upgrade/fixtures';

const MONDAY_NOON = new Date('2026-06-01T12:00:00Z');

test.each<[Partial<Settings>, string[], string | undefined, string | undefined]>([
  [{}, [B, C], undefined, undefined],
  [{}, [B, C], 'Mon:11:00-Mon:13:00', undefined],
  [{}, [B, C], 'Mon:11:00-Mon:12:00', 'opens at 2026-06-08T11:00:00Z'],
  [{ paused: true }, [B, C], undefined, 'paused'],
  [{}, [B], undefined, 'db-2 to stream'],
  [{ instances: 4 }, [B, C], undefined, 'to join'],
])('with %j, the standbys %j and the window %s, the upgrade waits for: %s', (changes, streaming, window, wait) => {
  const senders = streaming.map((id) => ({
    name: formatSenderName(id, serving.term),
    streaming: true,
    flushed: 0,
    replayed: 0,
  }));
  const state = {
    me: { id: A, address: '', boot: '' },
    settings: { instances: 3, paused: false, ...changes } as Settings,
    probe: { kind: 'primary', position: 0, oldest: 0, senders } as const,
  };
  expect(findWaitReason(state, serving, window, MONDAY_NOON)).toEqual(wait && expect.stringContaining(wait));
});
