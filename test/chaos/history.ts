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
  /** Acknowledged, but not in the database. */
  readonly lost: number[];
  /** Sent after another instance had already acknowledged on a later timeline, or on the same one, and acknowledged. */
  readonly rivalled: number[];
}

export function checkHistory(acknowledgements: readonly Acknowledgement[], stored: ReadonlySet<number>): Verdict {
  const firsts = new Map<number, Acknowledgement>();
  for (const each of acknowledgements.toSorted((a, b) => a.acknowledgedAt - b.acknowledgedAt)) {
    if (!firsts.has(each.timeline)) firsts.set(each.timeline, each);
  }
  // An answer that was on its way while the next primary opened is no rival: its commit came before the election.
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
  /** Acknowledged before the moment, but not in the database. */
  readonly missing: number[];
  /** In the database, but sent after the moment. */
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
