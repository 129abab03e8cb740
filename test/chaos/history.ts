/** One commit that a client was told had succeeded. Times are by the one clock of the process that holds all clients. */
export interface Acknowledgement {
  readonly id: number;
  readonly sentAt: number;
  readonly acknowledgedAt: number;
  /** The address of the server that committed it, and the timeline that it was on. */
  readonly server: string;
  readonly timeline: number;
}

export interface Verdict {
  /** The IDs of commits that were acknowledged, but are not in the database. */
  readonly lost: number[];
  /**
   * The IDs of commits that show two primaries at once. Each was acknowledged although another instance had
   * acknowledged on the same timeline, or on a later timeline before the commit was sent.
   */
  readonly rivalled: number[];
}

/** Compares the acknowledged commits with the stored IDs, to find lost commits and signs of two primaries. */
export function checkHistory(acknowledgements: readonly Acknowledgement[], stored: ReadonlySet<number>): Verdict {
  const firsts = new Map<number, Acknowledgement>();
  for (const each of acknowledgements.toSorted((a, b) => a.acknowledgedAt - b.acknowledgedAt)) {
    if (!firsts.has(each.timeline)) firsts.set(each.timeline, each);
  }
  // An answer that was in transit while the next primary opened does not count, because its commit came before the
  // election.
  const isRivalled = ({ timeline, server, sentAt }: Acknowledgement): boolean =>
    [...firsts.values()].some((first) =>
      first.timeline === timeline
        ? first.server !== server
        : first.timeline > timeline && first.acknowledgedAt < sentAt,
    );
  return {
    lost: acknowledgements.filter(({ id }) => !stored.has(id)).map(({ id }) => id),
    rivalled: acknowledgements.filter(isRivalled).map(({ id }) => id),
  };
}

export interface PointInTimeVerdict {
  /** The IDs that were acknowledged before the restore's target time, but are not in the database. */
  readonly missing: number[];
  /** The IDs that are in the database, but were sent after the target time. */
  readonly early: number[];
}

/** How far the servers' clock may be from the clients'. */
const CLOCK_ERROR_MS = 50;

/** Judges a database that was restored to that moment. IDs rise in the order in which they were sent. */
export function checkPointInTime(
  acknowledgements: readonly Acknowledgement[],
  stored: ReadonlySet<number>,
  moment: number,
): PointInTimeVerdict {
  const due = acknowledgements.filter(({ acknowledgedAt }) => acknowledgedAt < moment - CLOCK_ERROR_MS);
  const later = acknowledgements.filter(({ sentAt }) => sentAt > moment + CLOCK_ERROR_MS);
  const firstLater = later.reduce((least, { id }) => Math.min(least, id), Infinity);
  return {
    missing: due.map(({ id }) => id).filter((id) => !stored.has(id)),
    early: [...stored].filter((id) => id >= firstLater),
  };
}

/** The longest time without an acknowledgement that ends after `since`. */
export function longestGap(acknowledgements: readonly Acknowledgement[], since: number): number {
  let longest = 0;
  for (let index = acknowledgements.length - 1; index > 0; index--) {
    const previous = acknowledgements[index - 1]!;
    const next = acknowledgements[index]!;
    if (next.acknowledgedAt < since) break;
    longest = Math.max(longest, next.acknowledgedAt - previous.acknowledgedAt);
  }
  return longest;
}
