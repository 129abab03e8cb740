import { createHash } from 'node:crypto';

/** A source of random choices, which are the same for the same seed. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: number | string) {}

  /** Returns a number from 0 up to, but not including, 1. */
  next(): number {
    return createHash('sha256').update(`${this.seed} ${this.draws++}`).digest().readUInt32BE() / 2 ** 32;
  }

  between(least: number, most: number): number {
    return least + this.next() * (most - least);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.next() * choices.length)]!;
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, rank: this.next() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }
}
