import { setTimeout as sleep } from 'node:timers/promises';
import { parsePodOrdinal } from '../../../lib/api/wire/record';
import type { Session } from '../sql/session';
import { formatLsn } from './lsn';

const SLOT_PREFIX = 'howdah_';

export function formatSlotName(pod: string): string {
  return `${SLOT_PREFIX}${parsePodOrdinal(pod)}`;
}

export interface Slot {
  readonly name: string;
  readonly active: boolean;
  /** The LSN from which the slot keeps WAL. It is null once PostgreSQL has invalidated the slot. */
  readonly restart: number | null;
  readonly holdsXmin: boolean;
}

export interface SlotView {
  readonly slots: readonly Slot[];
  /** The LSN that each peer is known to have flushed, by the name of its slot. */
  readonly peers: ReadonlyMap<string, number | undefined>;
  readonly standby: boolean;
  readonly position: number;
  /** The redo LSN of this server's last checkpoint or restartpoint. */
  readonly redo: number;
  readonly limitBytes: number;
}

export type SlotStep = { kind: 'drop' | 'create'; name: string } | { kind: 'advance'; name: string; to: number };

/**
 * Decides which slots to create, advance and drop. Every member keeps a slot for each peer, so that whichever is
 * promoted has the WAL that the others need. No slot may keep more than the limit, which PostgreSQL 12 cannot enforce
 * by itself.
 */
export function planSlotSteps({ slots, peers, standby, position, redo, limitBytes }: SlotView): SlotStep[] {
  const steps: SlotStep[] = [];
  const kept = new Set<string>();
  for (const { name, active, restart, holdsXmin } of slots) {
    // A new slot would start at `redo`, so replacing a slot that is no further back would free nothing.
    const isUnusable = restart === null || (position - restart > limitBytes && restart < redo);
    // On a former primary, an xmin that is left from that time would hold back vacuum on the new primary.
    if (!peers.has(name) || (isUnusable && !(active && restart === null)) || (standby && holdsXmin)) {
      steps.push({ kind: 'drop', name });
      continue;
    }
    kept.add(name);
    // A slot never passes `redo`, because a rewound peer replays from a checkpoint and not from its last LSN.
    const to = Math.min(peers.get(name) ?? 0, redo);
    if (standby && restart !== null && to > restart) steps.push({ kind: 'advance', name, to });
  }
  for (const name of peers.keys()) if (!kept.has(name)) steps.push({ kind: 'create', name });
  return steps;
}

export async function readSlots(session: Session, signal: AbortSignal): Promise<Slot[]> {
  const text = `
    select slot_name as name, active, (restart_lsn - '0/0')::float8 as restart, xmin is not null as "holdsXmin"
    from pg_replication_slots where starts_with(slot_name, $1)`;
  return session.query<Slot>({ text, values: [SLOT_PREFIX] }, signal);
}

export async function applySlotStep(session: Session, step: SlotStep, signal: AbortSignal): Promise<void> {
  const query = (text: string, ...more: string[]): Promise<unknown[]> =>
    session.query({ text, values: [step.name, ...more] }, signal);
  const absent = 'not exists (select from pg_replication_slots where slot_name = $1)';
  if (step.kind === 'advance') await query('select pg_replication_slot_advance($1, $2)', formatLsn(step.to));
  else if (step.kind === 'create') await query(`select pg_create_physical_replication_slot($1, true) where ${absent}`);
  else {
    // A slot in use cannot be dropped, and its sender takes a moment to end.
    const endOrDrop = `
      select case when active then pg_terminate_backend(active_pid)::text else pg_drop_replication_slot(slot_name)::text end
      from pg_replication_slots where slot_name = $1`;
    for (let tries = 0; (await query(endOrDrop)).length > 0; tries++) {
      if (tries === 100) throw new Error(`The slot ${step.name} stays in use.`);
      await sleep(tries * 2, undefined, { signal });
    }
  }
}
