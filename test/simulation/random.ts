/**
 * A seeded random number generator (a Weyl sequence through an integer hash). It is a run's only source of randomness.
 */
export class Random {
  private counter: number;

  constructor(seed: number) {
    this.counter = Math.imul(seed, 0x2c9277b5) | 0;
  }

  /** Returns a number that is at least 0 and less than 1. */
  next(): number {
    let bits = (this.counter = (this.counter + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return probability > 0 && this.next() < probability;
  }

  between(low: number, high: number): number {
    return low + this.next() * (high - low);
  }

  /** Every order of magnitude in the range is as likely as any other. */
  logUniform(low: number, high: number): number {
    return low * (high / low) ** this.next();
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.next() * choices.length)];
  }
}
