export interface MemoLimits {
  /** A value is dropped after this many newer ones, or at the latest after twice as many. */
  readonly entries?: number;
  /** A value that nobody asks for is kept at least this long. */
  readonly unusedMs?: number;
}

/** Results that are dear to compute. They are kept in two generations, and the older one is dropped as a whole. */
export class Memo<V> {
  private young = new Map<string, V>();
  private old = new Map<string, V>();
  private turnedAt = performance.now();

  constructor(private readonly limits: MemoLimits) {}

  /** What `compute` throws is not remembered. */
  get(key: string, compute: () => V): V {
    const { entries = Infinity, unusedMs = Infinity } = this.limits;
    if (this.young.size >= entries || performance.now() - this.turnedAt > unusedMs) {
      [this.old, this.young, this.turnedAt] = [this.young, new Map<string, V>(), performance.now()];
    }
    if (this.young.has(key)) return this.young.get(key) as V;
    const value = this.old.has(key) ? (this.old.get(key) as V) : compute();
    this.old.delete(key);
    this.young.set(key, value);
    return value;
  }
}
