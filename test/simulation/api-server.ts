import type { StoredLease } from '../../agent/failover/protocol/messages';
import {
  buildInitialRecord,
  buildLostRecord,
  type ClusterRecord,
  isLostRecord,
  type LeaseContent,
} from '../../lib/api/wire/record';
import type { Agent } from './agent';
import type { Pod } from './pod';
import type { World } from './world';

const RECONNECT_MS = 700;
/**
 * This version is too large for a JavaScript number to tell from the next. After 30 writes the versions grow from 18
 * digits to 19.
 */
const FIRST_VERSION = '999999999999999970';

/** A model of the API server, which holds the Lease and the read-write Service. */
export class ApiServer {
  stored: StoredLease = { uid: 'lease-1', version: FIRST_VERSION, content: buildInitialRecord() };
  deleted = false;
  route: { term: number; ordinal: number } | null = null;
  /** When an agent last sent a write, whether or not it succeeded. */
  writtenAt = 0;
  downUntil = 0;
  /** How long each write waits in the API server before it is carried out. */
  writeDelay = 0;
  /** For each node, until when it cannot reach the API server. */
  readonly cutUntil = new Array<number>(8).fill(0);
  readonly watchStalledUntil = new Array<number>(8).fill(0);

  /** Every revision of the record that was stored. A backup of the Lease may hold any of them. */
  readonly backups: ClusterRecord[] = [];

  wasRestored = false;

  constructor(private readonly world: World) {}

  get record(): ClusterRecord | undefined {
    return isLostRecord(this.stored.content) ? undefined : this.stored.content;
  }

  heal(): void {
    this.downUntil = 0;
    this.writeDelay = 0;
    this.cutUntil.fill(0);
    this.watchStalledUntil.fill(0);
  }

  reaches(pod: Pod): boolean {
    return Math.max(this.downUntil, this.cutUntil[pod.node]) <= this.world.time.now;
  }

  write(agent: Agent, basis: StoredLease, content: LeaseContent): void {
    const { time, network, random } = this.world;
    this.writtenAt = time.now;
    let answered = false;
    const answer = (stored?: StoredLease): void => {
      if (answered) return;
      answered = true;
      agent.input(stored ? { kind: 'stored', stored } : { kind: 'writeFailed', version: basis.version });
    };
    time.after(random.between(200, 2000), answer);
    if (!this.reaches(agent.pod) || network.dropsMessage()) return;
    time.after(network.latency() + this.writeDelay, () => {
      if (this.deleted || time.now < this.downUntil) return;
      if (this.stored.version === basis.version) this.store(content, agent);
      const { stored } = this;
      if (this.reaches(agent.pod) && !network.dropsMessage()) time.after(network.latency(), () => answer(stored));
    });
  }

  read(agent: Agent, sentAt: number): void {
    const { time, network } = this.world;
    if (this.deleted || !this.reaches(agent.pod) || network.dropsMessage()) return;
    const { stored } = this;
    time.after(network.latency(), () => {
      agent.input({ kind: 'stored', stored });
      agent.input({ kind: 'readDone', sentAt });
    });
  }

  /** Runs the action once a watch from that agent gets through. */
  whenWatching(agent: Agent, action: () => void): void {
    const { time, network } = this.world;
    if (!agent.alive) return;
    const open = this.reaches(agent.pod) && this.watchStalledUntil[agent.pod.node] <= time.now;
    if (open) time.after(network.latency(), action);
    else time.after(RECONNECT_MS, () => this.whenWatching(agent, action));
  }

  announce(agent: Agent): void {
    const { stored } = this;
    this.whenWatching(agent, () => agent.input({ kind: 'stored', stored }));
  }

  routeService(agent: Agent, term: number): void {
    this.whenWatching(agent, () => {
      if (term >= (this.route?.term ?? 0)) this.route = { term, ordinal: agent.pod.ordinal };
    });
  }

  /** Deletes the Lease. After `absence` milliseconds the controller creates a new Lease, which has no record. */
  deleteLease(absence: number): void {
    if (this.deleted) return;
    this.deleted = true;
    this.world.time.after(absence, () => {
      this.deleted = false;
      this.stored = { ...this.stored, uid: `lease-${this.stored.version}` };
      this.store(buildLostRecord(), null);
    });
  }

  /** Overwrites the Lease with the record from a backup. */
  restoreBackup(record: ClusterRecord): void {
    this.world.count('old Leases put back');
    this.wasRestored = true;
    this.store(record, null);
  }

  private store(content: LeaseContent, writer: Agent | null): void {
    const { world } = this;
    const before = this.record;
    this.stored = { uid: this.stored.uid, version: String(BigInt(this.stored.version) + 1n), content };
    world.trace?.(
      `lease v${this.stored.version} by ${writer?.pod.name ?? 'the controller'}: ${JSON.stringify(content)}`,
    );
    world.invariants.onRecordStored(before, this.record, writer);
    for (const { agent } of world.pods) if (agent) this.announce(agent);
    if (before && before.revision === this.record?.revision) return;
    if (this.record) this.backups.push(this.record);
    world.controller.wake();
  }
}
