import { median } from '../bench/benchmark';

export interface MemorySample {
  /** Just after a full collection. */
  readonly heapMb: number;
  readonly residentMb: number;
}

export interface Trend {
  readonly name: string;
  readonly middleMb: number;
  readonly lastMb: number;
  readonly allowedMb: number;
  readonly flat: boolean;
}

/** Resident memory shows what leaks outside the heap, but also moves with the collector and the allocator. */
const MEASURES = [
  { name: 'Live heap', field: 'heapMb', growth: 0.05 },
  { name: 'Resident memory', field: 'residentMb', growth: 0.1 },
] as const;

const MIN_SAMPLES = 6;

/**
 * Compares the median of the last third of the samples with that of the middle third. The first third is ignored,
 * because code is still being compiled then.
 */
export function memoryTrends(samples: readonly MemorySample[]): Trend[] {
  if (samples.length < MIN_SAMPLES) {
    throw new Error(`${samples.length} samples of memory show no trend. Raise --minutes.`);
  }
  const third = Math.floor(samples.length / 3);
  return MEASURES.map(({ name, field, growth }) => {
    const values = samples.map((sample) => sample[field]);
    const middleMb = median(values.slice(-2 * third, -third));
    const lastMb = median(values.slice(-third));
    const allowedMb = middleMb * (1 + growth);
    return { name, middleMb, lastMb, allowedMb, flat: lastMb <= allowedMb };
  });
}
