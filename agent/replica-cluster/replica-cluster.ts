import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client';
import { Pod } from '../../kube/resources';
import { PATIENT_TIMEOUT_MS } from '../../kube/retry';
import { buildInstanceView, podNames } from '../../lib/api/derive/instances';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import type { ClusterRecord } from '../../lib/api/wire/record';
import { describeSource, type StandbyConfig } from '../../lib/api/wire/sources';
import { RecordStore } from '../failover/lease';
import type { WalPosition } from '../failover/protocol/messages';
import { findRecord } from '../failover/protocol/record';
import { buildStartingReport } from '../failover/report';
import type { Instance } from '../postgres/instance';
import type { ServerFacts } from '../postgres/instance-reconciler';
import { formatLsn } from '../postgres/wal/lsn';
import { withCancellation } from '../runtime/cancellable';
import type { Environment } from '../runtime/environment';
import type { Events } from '../runtime/events';
import { Activity } from '../sources/activity';
import type { Sources } from '../sources/sources';
import { toBlockedError } from '../store/errors';
import { type DrainResult, DrainWatcher } from './drain-watcher';
import { decidePromotionTurn, type Peer } from './promotion';
import { SourceFollower } from './source-follower';

const ROUND_MS = 500;
/** How long a promotion waits for instances that are down. */
const ABSENT_PEER_WAIT_MS = 30_000;

export interface ReplicaClusterDependencies {
  readonly instance: Instance;
  readonly sources: Sources;
  readonly client: KubeClient;
  readonly environment: Environment;
  readonly events: Events;
  /** Returns the record from the Lease, or the volume's copy while the Lease's record is lost. */
  record(): ClusterRecord | undefined;
}

/**
 * Runs an instance while its cluster is a replica cluster. This phase comes before the failover protocol, since there
 * is no primary to elect. It ends with the server stopped, so that the protocol can begin.
 */
export class ReplicaCluster {
  private readonly activity: Activity;
  private readonly follower: SourceFollower;
  private lastWanted: StandbyConfig | undefined;
  private drained: DrainResult | undefined;
  /** Defined while a promotion is requested. */
  private promotion: DrainWatcher | undefined;

  constructor(private readonly deps: ReplicaClusterDependencies) {
    this.activity = new Activity(deps.instance.log);
    this.follower = new SourceFollower(deps.instance, deps.sources, this.activity);
  }

  /** The source to follow. A cluster that has ever had a candidate or a primary follows nothing. */
  get wanted(): StandbyConfig | undefined {
    const { source } = this.deps.sources.config;
    const record = this.deps.record();
    if (record?.candidate || record?.primary) return undefined;
    if (source?.kind === 'standby') return (this.lastWanted = source);
    // If the source is removed from the configuration, an existing copy still goes through a regular promotion.
    return this.lastWanted && this.follower.hasCopy ? { ...this.lastWanted, promote: true } : undefined;
  }

  report(facts: ServerFacts): InstanceReport {
    const { replay, following } = this.follower;
    const ready = replay !== undefined && this.deps.instance.server.ready;
    // A copy whose database postgres cannot be opened cannot be promoted, so the report must show that error and not
    // `Draining`.
    const unusable = !ready && this.activity.status?.state === 'LocaleMissing';
    const draining = this.promotion !== undefined && this.follower.hasCopy && !this.drained && !unusable;
    return {
      ...buildStartingReport('Looking at the source.'),
      ...facts,
      ...this.activity.status,
      ...(draining && { state: 'Draining', message: 'Replaying the last WAL, to be promoted.' }),
      role: ready ? 'standby' : 'none',
      ready,
      term: this.deps.record()?.term ?? 0,
      position: replay?.replayed,
      following: ready ? following : undefined,
      drained: this.drained?.position,
    };
  }

  /** @param onReady Called whenever the server begins to take connections. */
  async run(stopping: AbortSignal, onReady: () => void): Promise<void> {
    const { instance, sources } = this.deps;
    // Without a copy on the volume, a record that is lost before the promotion could not be rebuilt.
    const record = this.deps.record();
    if (record) await instance.volume.saveRecord(record);
    await instance.volume.markForeignRoles(true);
    while (this.wanted && !stopping.aborted) {
      const follows = JSON.stringify(this.wanted.follows);
      const isEdited = (): boolean => JSON.stringify(this.wanted?.follows) !== follows;
      this.follower.checkSoon();
      const beginsElection = await withCancellation(stopping, isEdited, (signal) => this.follow(signal, onReady));
      this.follower.leaveSource();
      if (beginsElection) break;
    }
    await this.follower.stop(new AbortController().signal);
    sources.close();
  }

  /** Resolves to true when this instance is to begin the election. */
  private async follow(signal: AbortSignal, onReady: () => void): Promise<boolean> {
    for (let wanted = this.wanted; wanted && !signal.aborted; wanted = this.wanted) {
      try {
        if (!wanted.promote) {
          this.promotion = undefined;
          this.drained = undefined;
        } else this.promotion ??= new DrainWatcher(this.deps.instance, this.follower);
        const wasReady = this.follower.replay !== undefined;
        if (!this.drained) await this.follower.step(wanted, signal);
        if (!wasReady && this.follower.replay) onReady();
        if (await this.promote(wanted, signal)) return true;
      } catch (error) {
        if (!signal.aborted) this.activity.blockedBy(toBlockedError(error, 'StandbyFailed'));
      }
      await sleep(ROUND_MS);
    }
    return false;
  }

  private async promote({ follows }: StandbyConfig, signal: AbortSignal): Promise<boolean> {
    const { promotion } = this;
    const { environment, events } = this.deps;
    if (!promotion) return false;
    this.drained ??= await promotion.check('store' in follows ? 'store' : 'server', signal);
    if (!this.drained) return false;
    const { position, complete } = this.drained;
    const waitsForAbsent = performance.now() - promotion.since < ABSENT_PEER_WAIT_MS;
    const turn = decidePromotionTurn(environment.pod, position, await this.readPeers(signal), waitsForAbsent);
    if (turn.kind === 'wait') {
      this.activity.progress('Promoting')(`Has all WAL that it could get. Waiting for ${turn.for.join(', ')}.`);
      return false;
    }
    await this.recordLsn(position);
    const completeness = complete ? 'with all WAL that it had' : 'which did not answer, so it may have had more WAL';
    const where = `at ${formatLsn(position.lsn)}`;
    const { error, notes } = this.follower.findings;
    const leaving = `${environment.pod} leaves ${describeSource(follows)} ${where}, ${completeness}.`;
    events.record('StandbyPromoted', error ? `${leaving} ${error.message}` : leaving);
    if (notes.length > 0) this.deps.instance.log.warn({ notes }, 'The promoted cluster differs from its source');
    return true;
  }

  private async recordLsn({ lsn }: WalPosition): Promise<void> {
    const { client, environment } = this.deps;
    const store = new RecordStore(client, { namespace: environment.namespace, name: environment.cluster });
    const stored = await store.read(PATIENT_TIMEOUT_MS);
    const record = findRecord(stored);
    // A lost record needs no LSN, since rebuilding it takes a promise from every instance anyway.
    if (!record || record.candidate || record.primary || record.position >= lsn) return;
    await store.write(stored, { ...record, position: lsn, revision: record.revision + 1 }, PATIENT_TIMEOUT_MS);
  }

  private readPeers(signal: AbortSignal): Promise<Peer[]> {
    const { client, environment, sources } = this.deps;
    const others = podNames(environment.cluster, sources.config.pods).filter((pod) => pod !== environment.pod);
    const read = async (pod: string): Promise<Peer> => {
      const object = await client.get(Pod, { namespace: environment.namespace, name: pod }, { signal });
      return { pod, report: buildInstanceView(pod, object, undefined).report };
    };
    return Promise.all(others.map(read));
  }
}
