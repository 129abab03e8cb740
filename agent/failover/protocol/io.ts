import type { Command, CommandResult } from '../../../lib/api/wire/commands';
import type { InstanceConfig } from '../../../lib/api/wire/instance-config';
import type { DiskShortage } from '../../../lib/api/wire/predictive';
import type { ClusterRecord, LeaseContent, TimelineFork } from '../../../lib/api/wire/record';
import type { Message, Position, StoredLease } from './messages';

// All that passes between the state machine and its host, which is the agent or the simulation.

export type Settings = Pick<
  InstanceConfig,
  | 'instances'
  | 'declaredInstances'
  | 'pods'
  | 'draining'
  | 'synchronous'
  | 'autoFailover'
  | 'paused'
  | 'maxLagBytes'
  | 'failoverTimeoutMs'
> & {
  /** Set while this member's own volume is short of space. */
  shortage?: DiskShortage;
};

export type Data =
  /** Nothing, or what an interrupted `initialize`, `copy` or `rewind` left. */
  | { kind: 'none' }
  /** `warm`: the server runs, as a standby with no upstream. */
  | { kind: 'present'; systemId: string; position: Position; warm: boolean };

/** `keep` leaves a standby running. A server that was ever told to promote is stopped, by default at once. */
export type StopMode = 'keep' | 'fast' | 'immediate';

/** The leader to stream from, and the name under which to confirm WAL to it. */
export interface Upstream {
  address: string;
  port?: number;
  senderName: string;
  history: TimelineFork[];
}

/** Work on the database. A new operation cancels the one under way, and starts when that one has ended. */
export type Operation =
  /** Ends all receiving and writing of WAL, and then reads what is on the disk. */
  | { kind: 'halt'; stop: StopMode }
  /** Creates a new database system, stopped. */
  | { kind: 'initialize' }
  /** Runs a standby of the upstream. */
  | { kind: 'follow'; upstream: Upstream }
  /** Both end like `follow`. From their first change until the standby is consistent, the data counts as none. */
  | { kind: 'rewind' | 'copy'; upstream: Upstream }
  /** Replays all WAL and starts that timeline. The server stays closed: it acknowledges no commit. */
  | { kind: 'promote'; timeline: number; position: Position }
  /** Opens the server, so that it acknowledges what `k` of these senders have flushed. */
  | { kind: 'enforce'; senderNames: string[]; k: number }
  /** Shortens the shutdown that follows. */
  | { kind: 'checkpoint' };

export type Outcome =
  /** Of `halt` and `initialize`. */
  | { kind: 'halted'; data: Data }
  /** `position` lies on the new timeline, past the fork. */
  | { kind: 'promoted'; history: TimelineFork[]; position: number }
  /** No commit past `position` is acknowledged under an earlier quorum. */
  | { kind: 'enforced'; position: number }
  | { kind: 'done' }
  | { kind: 'failed'; error: string };

export interface Sender {
  name: string;
  flushed: number;
  replayed: number;
  /** Whether it has caught up since it connected. */
  streaming: boolean;
}

export type Probe =
  /** The disk or the server did not answer. */
  | { kind: 'failed' }
  | { kind: 'starting' }
  | { kind: 'standby'; streaming: boolean }
  | { kind: 'primary'; position: number; oldest: number; senders: Sender[] };

export type Input =
  | { kind: 'tick' }
  | { kind: 'settings'; settings: Settings }
  /** From a watch, a read, or the answer to a write. An older version than the known one is ignored. */
  | { kind: 'stored'; stored: StoredLease }
  /** A write on that version ended with no newer version known. It may yet land. */
  | { kind: 'writeFailed'; version: string }
  /** A `read` was answered, and its `stored` has been passed in. */
  | { kind: 'readDone'; sentAt: number }
  | { kind: 'saved'; record: ClusterRecord }
  | { kind: 'saveFailed'; error: string }
  | { kind: 'message'; message: Message }
  | { kind: 'outcome'; id: number; outcome: Outcome }
  | { kind: 'probed'; probe: Probe }
  /** The server ended although no operation stopped it. */
  | { kind: 'exited'; error: string }
  | { kind: 'command'; command: Command }
  | { kind: 'terminate' };

export type EventReason =
  | 'PrimaryFound'
  | 'ConnectionFailed'
  | 'PromotingReplica'
  | 'SwitchoverStarted'
  | 'SwitchoverDone'
  | 'FailoverDone'
  | 'ForcedFailover'
  | 'PrimaryFenced'
  | 'QuorumChanged'
  | 'FailoverTimeoutWidened'
  | 'FailoverTimeoutNarrowed'
  | 'Rewinding'
  | 'Copying'
  | 'RecordRebuilt';

/** The host carries these out in order. */
export type Effect =
  /** From then on, by the machine's clock, something outside the agent must stop the server. Null disarms it. */
  | { kind: 'watchdog'; at: number | null }
  /** Compare-and-swap on `basis`, always making a new version. Answered by a newer `stored`, or `writeFailed`. */
  | { kind: 'write'; basis: StoredLease; content: LeaseContent }
  /** A consistent read. Answered by `stored` and `readDone`, or not at all. */
  | { kind: 'read'; sentAt: number }
  /** Keep this copy on the volume. Answered by `saved` or `saveFailed`. */
  | { kind: 'save'; record: ClusterRecord }
  | { kind: 'send'; address: string; message: Message }
  /** Answered by `outcome`, unless it is cancelled. */
  | { kind: 'operate'; id: number; operation: Operation }
  /** Answered by `probed`, in bounded time. */
  | { kind: 'probe' }
  /** Take the read-write Service from earlier terms. It leads nowhere until this pod has opened to clients. */
  | { kind: 'route'; term: number }
  | { kind: 'event'; reason: EventReason; message: string }
  /** To the `command` that was this step's input. */
  | { kind: 'reply'; result: CommandResult }
  | { kind: 'exit' };
