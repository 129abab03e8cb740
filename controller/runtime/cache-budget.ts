import type { Gate } from '../../kube/informer';
import { formatKey, type KubeObject } from '../../kube/objects';

/** The memory that a cached object takes in addition to its JSON, for its entries in maps, indexes and queues. */
const OVERHEAD_BYTES = 512;
/**
 * Listing is expensive, so an incomplete namespace is listed again only once its usage has fallen to this share of its
 * allowance.
 */
const RELIST_THRESHOLD = 0.75;

interface Allowances {
  /** How much of a namespace all caches together may hold, as the length of its objects' JSON. */
  bytesFor(namespace: string): number;
  /** Resolves once `bytesFor` has the data that it needs. */
  ready(): Promise<void>;
}

/**
 * Limits how much the caches hold of each namespace. Objects that do not fit are left out, and the namespace then
 * counts as incomplete.
 */
export class CacheBudget {
  /** Called when a cache first leaves out an object of a namespace. */
  onExceeded: (namespace: string) => void = () => undefined;
  private readonly accounts = new Set<Account>();

  constructor(readonly allowances: Allowances) {}

  /** Creates the gate for one cache. */
  createGate(): Gate {
    const account = new Account(this, () => this.accounts.delete(account));
    this.accounts.add(account);
    return account;
  }

  usedBytes(namespace: string): number {
    return [...this.accounts].reduce((sum, account) => sum + account.usedBytes(namespace), 0);
  }

  /** Whether some cache lacks objects of this namespace. If so, an object that is not cached may still exist. */
  isExceeded(namespace: string): boolean {
    return [...this.accounts].some((account) => account.isIncomplete(namespace));
  }
}

/** Counts what one cache holds of each namespace. */
class Account implements Gate {
  private readonly charges = new Map<string, number>();
  private readonly totals = new Map<string, number>();
  private readonly incomplete = new Set<string>();
  /**
   * For each namespace, the last object that was rejected since a list began. While that object does not fit, no list
   * can make the namespace complete. Remembering every rejected object would take unbounded memory.
   */
  private readonly lastRejected = new Map<string, { readonly key: string; readonly bytes: number }>();

  constructor(
    private readonly budget: CacheBudget,
    readonly close: () => void,
  ) {}

  usedBytes(namespace: string): number {
    return this.totals.get(namespace) ?? 0;
  }

  isIncomplete(namespace: string): boolean {
    return this.incomplete.has(namespace);
  }

  ready(): Promise<void> {
    return this.budget.allowances.ready();
  }

  admit(object: KubeObject): boolean {
    const { namespace = '' } = object.metadata;
    const key = formatKey(object.metadata);
    const bytes = JSON.stringify(object).length + OVERHEAD_BYTES;
    const grows = bytes > (this.charges.get(key) ?? 0);
    this.release(object);
    if (grows && this.budget.usedBytes(namespace) + bytes > this.budget.allowances.bytesFor(namespace)) {
      const wasComplete = !this.incomplete.has(namespace);
      this.incomplete.add(namespace);
      this.lastRejected.set(namespace, { key, bytes });
      if (wasComplete) this.budget.onExceeded(namespace);
      return false;
    }
    this.charges.set(key, bytes);
    this.totals.set(namespace, this.usedBytes(namespace) + bytes);
    return true;
  }

  release({ metadata }: KubeObject): void {
    const { namespace = '' } = metadata;
    const key = formatKey(metadata);
    const rest = this.usedBytes(namespace) - (this.charges.get(key) ?? 0);
    this.charges.delete(key);
    if (this.lastRejected.get(namespace)?.key === key) this.lastRejected.delete(namespace);
    if (rest > 0) this.totals.set(namespace, rest);
    else this.totals.delete(namespace);
  }

  beginList(): void {
    this.charges.clear();
    this.totals.clear();
    this.lastRejected.clear();
  }

  endList(): void {
    for (const namespace of this.incomplete) {
      if (!this.lastRejected.has(namespace)) this.incomplete.delete(namespace);
    }
  }

  hasRoomAgain(): boolean {
    return [...this.incomplete].some((namespace) => {
      const used = this.budget.usedBytes(namespace);
      const allowed = this.budget.allowances.bytesFor(namespace);
      return used <= RELIST_THRESHOLD * allowed && used + (this.lastRejected.get(namespace)?.bytes ?? 0) <= allowed;
    });
  }
}
