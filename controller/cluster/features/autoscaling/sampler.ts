import type { KubeClient } from '../../../../kube/client';
import { getErrorMessage } from '../../../../kube/errors';
import { formatKey, type ObjectKey } from '../../../../kube/objects';
import { ResourceQuota } from '../../../../kube/resources';
import { STATUS_PORT } from '../../../../lib/api/wire/instance';
import type { Manager } from '../../../runtime';
import { listMembers, type Member } from '../../model/members';
import type { Observed } from '../../model/observed';
import type { Plan } from '../../model/plan';
import { buildScalingPolicy, type Policy } from './policy';
import { computePressure, type InstanceSample } from './pressure';
import { type Answer, computeReading, fetchAgentLoad } from './readings';
import { extendTrend, type Trend } from './trend';

/** What the sampler has found out about a cluster. */
export interface Samples {
  readonly trend: Trend | undefined;
  /** The namespace's quotas, which are read with each sample that is high. */
  readonly quotas: readonly ResourceQuota[] | undefined;
  /** The current time, on the trend's monotonic clock. */
  readonly now: number;
}

interface SampledCluster {
  /** Identifies the spec and the number of instances. Samples are dropped when this changes. */
  readonly shape: string;
  readonly policy: Policy;
  readonly members: readonly (Member & { readonly address?: string })[];
}

interface Watch {
  subject: SampledCluster;
  scheduled: boolean;
  answers: ReadonlyMap<string, Answer>;
  trend?: Trend;
  quotas?: readonly ResourceQuota[];
}

/**
 * Asks the agents of autoscaled clusters for their load, outside any reconciliation, so that a silent pod delays
 * nothing. Each sample causes a reconciliation, which schedules the next sample, so only the leader asks. Samples are
 * kept in memory only, so a new controller waits for a full cool-down.
 */
export class Sampler {
  private readonly watches = new Map<string, Watch>();

  /** @param onSample Asks for a reconciliation. */
  constructor(
    private readonly manager: Pick<Manager, 'client' | 'log'>,
    private readonly onSample: (key: ObjectKey) => void,
  ) {}

  /** Returns the samples so far, and makes sure that another sample is scheduled. */
  follow(observed: Observed, plan: Plan): Samples | undefined {
    const key = { name: plan.name, namespace: plan.namespace };
    const { autoscaling, hibernated } = plan.spec;
    if (!autoscaling || hibernated || observed.cluster.metadata.deletionTimestamp) return void this.forget(key);
    const subject = {
      shape: `${plan.uid} ${plan.generation} ${plan.instances}`,
      policy: buildScalingPolicy(plan.spec, autoscaling),
      members: listMembers(observed, plan, new Date()).map((member) => ({
        ...member,
        address: observed.pods.find(({ metadata }) => metadata.name === member.name)?.status?.podIP,
      })),
    };
    const known = this.watches.get(formatKey(key));
    const watch: Watch =
      known?.subject.shape === subject.shape ? known : { subject, scheduled: false, answers: new Map() };
    this.watches.set(formatKey(key), watch);
    watch.subject = subject;
    if (!watch.scheduled) this.schedule(key, watch);
    return { trend: watch.trend, quotas: watch.quotas, now: performance.now() };
  }

  forget(key: ObjectKey): void {
    this.watches.delete(formatKey(key));
  }

  private schedule(key: ObjectKey, watch: Watch): void {
    watch.scheduled = true;
    const sample = (): void => {
      if (this.watches.get(formatKey(key)) !== watch) return;
      void this.sample(key, watch)
        .catch((error: unknown) =>
          this.manager.log.warn(
            { object: formatKey(key), error: getErrorMessage(error) },
            'A sample of the load failed',
          ),
        )
        .finally(() => {
          watch.scheduled = false;
          this.onSample(key);
        });
    };
    setTimeout(sample, watch.subject.policy.intervalMs).unref();
  }

  private async sample({ namespace }: ObjectKey, watch: Watch): Promise<void> {
    const { members, policy } = watch.subject;
    const asked = await Promise.all(
      members.map(async (member) => ({
        ...member,
        answer: await fetchMemberLoad(member, `${namespace}/${member.name}`),
      })),
    );
    const sample = asked.map(({ name, primary, ready, answer }, ordinal): InstanceSample => {
      const reading = computeReading(answer, watch.answers.get(name));
      return { name, primary, ready, added: ordinal >= policy.min, reading };
    });
    const pressure = computePressure(sample, policy);
    const at = performance.now();
    const canAdd = pressure.kind === 'high' && members.length < policy.max;
    watch.quotas = canAdd ? await readQuotas(this.manager.client, namespace) : undefined;
    watch.answers = new Map(asked.map(({ name, answer }) => [name, answer]));
    watch.trend = extendTrend(watch.trend, pressure, at, policy);
  }
}

/** No Service leads to a pod whose agent has never reported, so such a pod is known to have no load. */
function fetchMemberLoad({ unstarted, address }: SampledCluster['members'][number], instance: string): Promise<Answer> {
  if (unstarted) return Promise.resolve({ kind: 'answered', server: undefined });
  if (address === undefined) return Promise.resolve({ kind: 'missing', error: 'its pod has no address' });
  return fetchAgentLoad(address, STATUS_PORT, instance);
}

/** Reads from the API server, since the cache holds only the quotas of tenants. The condition reports a failure. */
function readQuotas(client: KubeClient, namespace: string | undefined): Promise<ResourceQuota[] | undefined> {
  return client.list(ResourceQuota, { namespace, timeoutMs: 5000 }).catch(() => undefined);
}
