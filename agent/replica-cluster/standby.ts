import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client';
import { Pod } from '../../kube/resources';
import { PATIENT_TIMEOUT_MS } from '../../kube/retry';
import { buildInstanceView, podNames } from '../../lib/api/derive/instances';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import type { ClusterRecord } from '../../lib/api/wire/record';
import { describeSource, type StandbyConfig } from '../../lib/api/wire/sources';
import { RecordStore } from '../failover/lease';
import type { Position } from '../failover/protocol/messages';
import { recordOf } from '../failover/protocol/record';
import { startingReport } from '../failover/report';
import type { Instance } from '../postgres/instance';
import type { ServerFacts } from '../postgres/instance-reconciler';
import { formatLsn } from '../postgres/wal/lsn';
import { cancellable } from '../runtime/cancellable';
import type { Environment } from '../runtime/environment';
import type { Events } from '../runtime/events';
import { Activity } from '../sources/activity';
import type { Sources } from '../sources/sources';
import { toBlockedError } from '../store/errors';
import { type Drained, StandbyDrain } from './standby-drain';
import { StandbyInstance } from './standby-instance';
import { type Peer, promotionTurn } from './standby-promotion';

const ROUND_MS = 500;
/** How long a promotion waits for instances that are down. */
const PATIENCE_MS = 30_000;

export interface StandbyDependencies {
  readonly instance: Instance;
  readonly sources: Sources;
  readonly client: KubeClient;
  readonly environment: Environment;
  readonly events: Events;
  /** The Lease's record. While that is lost, the volume's copy. */
  record(): ClusterRecord | undefined;
}

/**
 * The life of an instance while its cluster is a standby, which comes before the failover protocol's: there is no
 * primary to elect. It ends with the server stopped, when the protocol may begin.
 */
export class Standby {
  private readonly activity: Activity;
  private readonly follower: StandbyInstance;
  private lastWanted: StandbyConfig | undefined;
  private drained: Drained | undefined;
  /** Set while a promotion is asked for. */
  private promotion: StandbyDrain | undefined;

  constructor(private readonly deps: StandbyDependencies) {
    this.activity = new Activity(deps.instance.log);
    this.follower = new StandbyInstance(deps.instance, deps.sources, this.activity);
  }

  /** What to follow. A cluster that has ever chosen a leader follows nothing. */
  get wanted(): StandbyConfig | undefined {
    const [{ source }, record] = [this.deps.sources.config, this.deps.record()];
    if (record?.candidate || record?.primary) return undefined;
    if (source?.kind === 'standby') return (this.lastWanted = source);
    // However the source has left the configuration, a copy of it is promoted only in due order.
    return this.lastWanted && this.follower.hasCopy ? { ...this.lastWanted, promote: true } : undefined;
  }

  report(facts: ServerFacts): InstanceReport {
    const { replay, following } = this.follower;
    const ready = replay !== undefined && this.deps.instance.server.ready;
    // A copy whose database postgres does not open cannot be promoted, which must not pass for a wait.
    const unusable = !ready && this.activity.doing?.state === 'LocaleMissing';
    const draining = this.promotion !== undefined && this.follower.hasCopy && !this.drained && !unusable;
    return {
      ...startingReport('Looking at the source.'),
      ...facts,
      ...this.activity.doing,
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
  async run(ending: AbortSignal, onReady: () => void): Promise<void> {
    const { instance, sources } = this.deps;
    // Without a copy, a record that is lost before the promotion could not be rebuilt.
    const record = this.deps.record();
    if (record) await instance.volume.saveRecord(record);
    await instance.volume.markForeignRoles(true);
    while (this.wanted && !ending.aborted) {
      const follows = JSON.stringify(this.wanted.follows);
      const edited = (): boolean => JSON.stringify(this.wanted?.follows) !== follows;
      this.follower.lookSoon();
      const leads = await cancellable(ending, edited, (signal) => this.follow(signal, onReady));
      this.follower.leaveSource();
      if (leads) break;
    }
    await this.follower.stop(new AbortController().signal);
    sources.close();
  }

  /** Resolves to true when this instance is to begin the election. */
  private async follow(signal: AbortSignal, onReady: () => void): Promise<boolean> {
    for (let wanted = this.wanted; wanted && !signal.aborted; wanted = this.wanted) {
      try {
        if (!wanted.promote) [this.promotion, this.drained] = [undefined, undefined];
        else this.promotion ??= new StandbyDrain(this.deps.instance, this.follower);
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
    const patient = performance.now() - promotion.since < PATIENCE_MS;
    const turn = promotionTurn(environment.pod, position, await this.peers(signal), patient);
    if (turn.kind === 'wait') {
      this.activity.progress('Promoting')(`Has all WAL that it could get. Waiting for ${turn.for.join(', ')}.`);
      return false;
    }
    await this.recordPosition(position);
    const rest = complete ? 'with all WAL that it had' : 'which did not answer, so it may have had more WAL';
    const where = `at ${formatLsn(position.lsn)}`;
    const { obstacle, notes } = this.follower.findings;
    const leaving = `${environment.pod} leaves ${describeSource(follows)} ${where}, ${rest}.`;
    events.record('StandbyPromoted', obstacle ? `${leaving} ${obstacle.message}` : leaving);
    if (notes.length > 0) this.deps.instance.log.warn({ notes }, 'The promoted cluster differs from its source');
    return true;
  }

  private async recordPosition({ lsn }: Position): Promise<void> {
    const { client, environment } = this.deps;
    const store = new RecordStore(client, { namespace: environment.namespace, name: environment.cluster });
    const stored = await store.read(PATIENT_TIMEOUT_MS);
    const record = recordOf(stored);
    // A record that is rebuilt needs the promise of every instance anyway.
    if (!record || record.candidate || record.primary || record.position >= lsn) return;
    await store.write(stored, { ...record, position: lsn, revision: record.revision + 1 }, PATIENT_TIMEOUT_MS);
  }

  private peers(signal: AbortSignal): Promise<Peer[]> {
    const { client, environment, sources } = this.deps;
    const others = podNames(environment.cluster, sources.config.pods).filter((pod) => pod !== environment.pod);
    const read = async (pod: string): Promise<Peer> => {
      const object = await client.get(Pod, { namespace: environment.namespace, name: pod }, { signal });
      return { pod, report: buildInstanceView(pod, object, undefined).report };
    };
    return Promise.all(others.map(read));
  }
}
