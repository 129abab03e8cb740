import type { Progress } from '../runtime/progress';
import type { SourceEnd } from './drain';
import type { SourceCheck } from './source-check';
import type { WalReservation } from './wal-reservation';

/** What a standby has of its source's WAL. */
export interface Replay {
  readonly replayed: number;
  readonly received: number;
  readonly streaming: boolean;
}

/** What a standby cluster follows, as it was at one look. */
export interface Upstream {
  readonly systemId: string | undefined;
  /** A store's lineage. A copy that was made from another one cannot follow it. */
  readonly lineageId?: string;
  /** The size of a copy, if that is known ahead. */
  readonly copyBytes?: number;
  /** Reads a server's catalogs, to tell how a copy would fare. It throws if the login may only replicate. */
  check?(signal: AbortSignal): Promise<SourceCheck>;
  /** Fills the empty data directory. */
  copy(progress: Progress, signal: AbortSignal): Promise<void>;
  /** A server keeps its WAL only if it is asked to. */
  reserveWal?(): Promise<WalReservation>;
  /** Lets the server fetch from it, from now on. */
  connect(): Promise<void>;
  /** Where its WAL ended at this look. */
  end(segmentBytes: number): SourceEnd;
  /** Whether a fresh copy would get further than the standby is. */
  copyWouldHelp(replay: Replay): boolean;
}
