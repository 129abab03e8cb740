interface ScheduledAction {
  readonly at: number;
  readonly order: number;
  readonly action: () => void;
}

const isEarlier = (a: ScheduledAction, b: ScheduledAction): boolean =>
  a.at < b.at || (a.at === b.at && a.order < b.order);

/**
 * The simulation's true time, in milliseconds, and a binary heap of scheduled actions. No member can read this clock.
 */
export class Scheduler {
  now = 0;
  private readonly heap: ScheduledAction[] = [];
  private nextOrder = 0;

  after(delay: number, action: () => void): void {
    const { heap } = this;
    const added = { at: this.now + delay, order: this.nextOrder++, action };
    let index = heap.length;
    while (index > 0 && isEarlier(added, heap[(index - 1) >> 1]!)) {
      heap[index] = heap[(index - 1) >> 1]!;
      index = (index - 1) >> 1;
    }
    heap[index] = added;
  }

  /** Advances the time by `duration`, or stops early if `interrupted` returns true after an action. */
  run(duration: number, interrupted?: () => boolean): void {
    const end = this.now + duration;
    while (this.heap.length > 0 && this.heap[0]!.at <= end) {
      const { at, action } = this.takeFirst();
      this.now = at;
      action();
      if (interrupted?.()) return;
    }
    this.now = end;
  }

  private takeFirst(): ScheduledAction {
    const { heap } = this;
    const first = heap[0]!;
    const last = heap.pop()!;
    if (heap.length === 0) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && isEarlier(heap[child + 1]!, heap[child]!)) child += 1;
      if (!isEarlier(heap[child]!, last)) break;
      heap[index] = heap[child]!;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
