import type { ClusterRecord, TimelineFork } from '../../lib/api/wire/record';

/** One record of WAL, a byte long. It stands for all the WAL up to it, and equals no other record at its position. */
export interface Wal {
  readonly previous: Wal | null;
  readonly lsn: number;
  readonly timeline: number;
  readonly history: TimelineFork[];
  readonly systemId: string;
}

export function createSystem(systemId: string, timeline = 1, lsn = 1): Wal {
  return { previous: null, lsn, timeline, history: [{ timeline, fork: 0 }], systemId };
}

export function append(previous: Wal, timeline = previous.timeline): Wal {
  const { lsn, systemId } = previous;
  const history = timeline === previous.timeline ? previous.history : [...previous.history, { timeline, fork: lsn }];
  return { previous, lsn: lsn + 1, timeline, history, systemId };
}

export function truncateWal(wal: Wal | null, lsn: number): Wal | null {
  while (wal && wal.lsn > lsn) wal = wal.previous;
  return wal;
}

export function containsRecord(wal: Wal | null, record: Wal): boolean {
  return truncateWal(wal, record.lsn) === record;
}

export function findLastShared(a: Wal, b: Wal): Wal | null {
  let shared: Wal | null = a;
  while (shared && !containsRecord(b, shared)) shared = shared.previous;
  return shared;
}

export class Volume {
  /** The last WAL that it held whole. The checks still read it after the data was damaged, or the volume lost. */
  wal: Wal | null = null;
  /** False when it is empty, and from the first change by a copy or rewind until that has ended. */
  complete = false;
  /** WAL before this position has been removed. */
  oldest = 0;
  full = false;
  copy: ClusterRecord | null = null;
  /** It holds another cluster's data, and nobody has asked to replace that. */
  foreign = false;

  constructor(readonly member: string) {}

  get data(): Wal | null {
    return this.complete ? this.wal : null;
  }

  fill(wal: Wal): void {
    this.wal = wal;
    this.complete = true;
    this.oldest = wal.lsn;
  }
}
