export interface BreakerSettings {
  /** How many failures in a row open a circuit. */
  readonly failures: number;
  /** The failures must also span this long, so that a burst of events during a short outage opens no circuit. */
  readonly spanMs: number;
  /** How long an open circuit blocks attempts before it allows one more. */
  readonly restMs: number;
}

const DEFAULT_BREAKER: BreakerSettings = { failures: 5, spanMs: 30_000, restMs: 60_000 };

interface Circuit {
  failures: number;
  since: number;
  error: unknown;
  openedAt?: number;
}

/**
 * Stops an object that keeps failing from using up workers and API requests. Each concern of an object has its own
 * circuit, so that a failing concern never blocks another concern that could fix it.
 */
export class CircuitBreaker {
  private readonly circuits = new Map<string, Map<string, Circuit>>();

  constructor(
    private readonly settings: BreakerSettings = DEFAULT_BREAKER,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** Returns the last error and the time until the next attempt, or `undefined` if the concern may run. */
  findOpenCircuit(key: string, concern: string): { error: unknown; remainingMs: number } | undefined {
    const circuit = this.circuits.get(key)?.get(concern);
    if (circuit?.openedAt === undefined) return undefined;
    const remainingMs = circuit.openedAt + this.settings.restMs - this.now();
    return remainingMs > 0 ? { error: circuit.error, remainingMs } : undefined;
  }

  recordFailure(key: string, concern: string, error: unknown): void {
    const circuits = this.circuits.get(key) ?? new Map<string, Circuit>();
    const now = this.now();
    const { failures = 0, since = now } = circuits.get(concern) ?? {};
    const opens = failures + 1 >= this.settings.failures && now - since >= this.settings.spanMs;
    circuits.set(concern, { failures: failures + 1, since, error, openedAt: opens ? now : undefined });
    this.circuits.set(key, circuits);
  }

  recordSuccess(key: string, concern: string): void {
    const circuits = this.circuits.get(key);
    circuits?.delete(concern);
    if (circuits?.size === 0) this.circuits.delete(key);
  }

  reset(key: string): void {
    this.circuits.delete(key);
  }

  /** How many objects have a circuit that is open. */
  get openCount(): number {
    return [...this.circuits].filter(([key, circuits]) =>
      [...circuits.keys()].some((name) => this.findOpenCircuit(key, name)),
    ).length;
  }
}
