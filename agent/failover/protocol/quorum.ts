import type { Quorum } from '../../../lib/api/wire/record';
import type { Settings } from './io';

/** More would only make elections need more promises. */
export const MAX_SYNCHRONOUS_STANDBYS = 4;

/** It goes by the spec alone, however many replicas autoscaling has added. */
export function getWantedK(settings: Pick<Settings, 'synchronous' | 'instances' | 'declaredInstances'>): number {
  const { synchronous, declaredInstances: instances = settings.instances } = settings;
  if (!synchronous || instances < 2) return 0;
  return instances < 4 ? 1 : 2;
}

export interface Standby {
  readonly id: string;
  /** How far it has flushed, if it is connected. */
  readonly flushed?: number;
  readonly streaming: boolean;
  /** It is being scaled away, or has not streamed for long. */
  readonly unwanted: boolean;
  /** Autoscaling added it. Each standby in the quorum is one more promise that an election needs, so it only stands in. */
  readonly autoscaled?: boolean;
}

export interface QuorumView {
  readonly recorded: Quorum;
  /** What PostgreSQL applies, and from which position. */
  readonly enforced: { readonly quorum: Quorum; readonly position: number };
  readonly wantedK: number;
  readonly standbys: readonly Standby[];
}

export type QuorumStep = { kind: 'none' } | { kind: 'record' | 'enforce'; quorum: Quorum };

export function isSameQuorum(a: Quorum, b: Quorum): boolean {
  return a.k === b.k && a.standbys.length === b.standbys.length && a.standbys.every((id) => b.standbys.includes(id));
}

function chooseTargetQuorum({ recorded, wantedK, standbys }: QuorumView): Quorum {
  const wanted = standbys.filter((standby) => !standby.unwanted);
  const kept = wanted.filter(({ id }) => recorded.standbys.includes(id));
  const added = wanted.filter(({ id, streaming }) => streaming && !recorded.standbys.includes(id));
  const regular = [...kept, ...added].filter(({ autoscaled }) => !autoscaled).slice(0, MAX_SYNCHRONOUS_STANDBYS);
  const substitutes = [...kept, ...added]
    .filter(({ autoscaled }) => autoscaled)
    .slice(0, Math.max(0, wantedK - regular.length));
  const chosen = [...regular, ...substitutes];

  // k rises only as far as standbys stream, and falls only as far as the spec says.
  const streaming = chosen.filter((standby) => standby.streaming).length;
  const k = Math.min(wantedK, Math.max(recorded.k, streaming));
  if (k === 0) return { standbys: [], k };

  const ids = chosen.map(({ id }) => id);
  const streams = (id: string): number => Number(standbys.some((standby) => standby.id === id && standby.streaming));
  const spare = recorded.standbys.filter((id) => !ids.includes(id)).sort((a, b) => streams(b) - streams(a));
  return { standbys: [...ids, ...spare.slice(0, Math.max(0, k - ids.length))].sort(), k };
}

/**
 * The record must never promise more than PostgreSQL has made sure of. So what loosens the quorum (more standbys, a
 * lower k) is recorded first, and what tightens it is recorded last, once the new quorum holds all earlier commits.
 */
export function chooseQuorumStep(view: QuorumView): QuorumStep {
  const { recorded, enforced, standbys } = view;
  const target = chooseTargetQuorum(view);
  if (target.k === 0 && !isSameQuorum(recorded, target)) return { kind: 'record', quorum: target };

  const loosened = {
    standbys: [...new Set([...recorded.standbys, ...target.standbys])].sort(),
    k: Math.min(recorded.k, target.k),
  };
  if (!isSameQuorum(recorded, loosened)) return { kind: 'record', quorum: loosened };
  if (!isSameQuorum(enforced.quorum, target)) return { kind: 'enforce', quorum: target };
  if (isSameQuorum(recorded, target)) return { kind: 'none' };

  const caughtUp = standbys.filter(
    ({ id, flushed = -1 }) => target.standbys.includes(id) && flushed >= enforced.position,
  );
  return caughtUp.length >= target.k ? { kind: 'record', quorum: target } : { kind: 'none' };
}
