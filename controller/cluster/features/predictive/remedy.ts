import { timestamp } from '../../../../kube/objects';
import type { InstanceView } from '../../../../lib/api/derive/instances';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { Suspect } from '../../../../lib/api/v1/cluster/predictive';
import type { PredictiveConfig } from '../../../../lib/api/wire/predictive';

const DAY_MS = 86_400_000;
const RETRY_MOVE_MS = 10 * 60_000;
/** A primary does not hand over to a standby that lags by more than this. */
const MAX_LAG_BYTES = 64 * 2 ** 20;
const REJOINING_STATES = ['Copying', 'Rewinding'];

export interface RemedyState {
  /** Why no action may be taken, if that is so. */
  readonly held?: 'PredictiveOff' | 'Paused' | 'Busy';
  readonly suspects: readonly Suspect[];
  readonly members: readonly InstanceView[];
  /** There is no primary during an election, or in a replica cluster. */
  readonly primary: InstanceView | undefined;
  readonly term: number;
  /** How many of the `synchronous` members must confirm a commit. */
  readonly k: number;
  /** The instances that are on a cordoned node, or are being scaled away. */
  readonly leaving: readonly string[];
  /** The replicas beyond those of the spec. The cluster is complete without them. */
  readonly added: readonly string[];
  readonly lastMove: ClusterStatus['lastMove'];
  /** The standby that the agents' current orders are about. That standby keeps its turn until its damage is gone. */
  readonly underWay: string | undefined;
  readonly now: number;
}

export interface Remedy {
  readonly reason: string;
  readonly message: string;
  readonly orders?: Omit<PredictiveConfig, 'scrubSchedule'>;
}

const HOLD_MESSAGES = {
  PredictiveOff:
    'Nothing is done, as spec.maintenance.predictive is off. See `howdah switchover` and `howdah rebuild`.',
  Paused: 'Nothing is done while the cluster is paused.',
  Busy: 'Waiting for a restart, an upgrade or a hibernation to end.',
};

const isCaughtUp = ({ state, lagBytes = Infinity }: InstanceView): boolean =>
  state === 'Streaming' && lagBytes <= MAX_LAG_BYTES;

const wait = (reason: string, message: string): Remedy => ({ reason, message });

const WATCHING = wait(
  'Watching',
  'It is passed over as the next primary. A rebuild would write to the same disk, so have its volume and node checked.',
);

/** Picks the next action against the suspects. The primary comes first, since a rebuild copies the primary. */
export function chooseRemedy(remedyState: RemedyState): Remedy {
  const { held, suspects, primary } = remedyState;
  if (held) return wait(held, HOLD_MESSAGES[held]);
  if (primary?.state !== 'Serving') return wait('NoPrimary', 'Nothing is done while no primary serves.');
  const against = suspects.filter(({ instance }) => instance === primary.name);
  if (against.length === 0) return planRepair(remedyState, primary) ?? WATCHING;
  const onlySlow = against.every(({ reason }) => reason === 'SlowDisk');
  const moving = planSwitchover(remedyState, primary, onlySlow);
  // A slow primary still has intact data to copy.
  return moving.orders || !onlySlow ? moving : (planRepair(remedyState, primary) ?? moving);
}

function planSwitchover(remedyState: RemedyState, primary: InstanceView, onlySlow: boolean): Remedy {
  const { suspects, members, leaving, lastMove, term, now } = remedyState;
  // A primary syncs more than a standby, so slowness may follow the role. A successor may also fail, and hand back.
  const notBefore = Date.parse(lastMove?.at ?? '') + (onlySlow ? DAY_MS : RETRY_MOVE_MS);
  if (lastMove?.term !== term && now < notBefore) {
    const message = `The primary was moved at ${lastMove?.at}, and stays until ${timestamp(new Date(notBefore))}.`;
    return wait('MovedRecently', message);
  }
  const fit = (member: InstanceView): boolean =>
    isCaughtUp(member) && !leaving.includes(member.name) && !suspects.some(({ instance }) => instance === member.name);
  const to = members.find(fit)?.name;
  if (!to) {
    const message = `${primary.name} stays the primary, and is not copied: no standby is caught up and beyond suspicion.`;
    return wait('NoHealthyStandby', message);
  }
  return { reason: 'MovingPrimary', message: `${primary.name} hands over to ${to}.`, orders: { move: { term, to } } };
}

/** Repairs one standby at a time: the standby already in progress, else a standby that is not ready, else the first. */
function planRepair(remedyState: RemedyState, primary: InstanceView): Remedy | undefined {
  const { suspects, members, underWay } = remedyState;
  const rank = ({ name, ready }: InstanceView): number => (name === underWay ? 0 : ready ? 2 : 1);
  const steps = members
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap((member) => {
      const since = suspects.find(
        ({ instance, reason }) => instance === member.name && reason === 'DamagedPages',
      )?.since;
      return since === undefined ? [] : [planRebuild(remedyState, primary, member, since)];
    });
  return steps.find(({ orders }) => orders) ?? steps[0];
}

function planRebuild(remedyState: RemedyState, primary: InstanceView, damaged: InstanceView, since: string): Remedy {
  const { suspects, members, added, k, term, now } = remedyState;
  const { name, report } = damaged;
  if (!report?.predictive) return wait('WaitingForInstances', `Waiting for the agent of ${name}.`);
  const rebuiltAt = Date.parse(report.predictive.rebuiltAt ?? '');
  if (rebuiltAt < Date.parse(since) && now - rebuiltAt < DAY_MS) {
    const advice = 'Its volume is failing: to get another, delete its claim and then its pod.';
    return wait('DamagedAgain', `${name} was rebuilt less than a day ago, and is not rebuilt again yet. ${advice}`);
  }

  const others = members.filter((member) => member !== primary && member !== damaged);
  const isDamaged = (other: InstanceView): boolean =>
    suspects.some(({ instance, reason }) => instance === other.name && reason === 'DamagedPages');
  const awaited = others.find((other) =>
    isDamaged(other) || added.includes(other.name) ? REJOINING_STATES.includes(other.state) : !isCaughtUp(other),
  );
  if (awaited) return wait('WaitingForInstances', `${name} is rebuilt once ${awaited.name} has caught up.`);
  // A standby that is far behind lacks commits which the damaged standby has confirmed, and would delay the next
  // commit.
  const confirming = others.filter((other) => other.synchronous && isCaughtUp(other));
  if (damaged.synchronous && damaged.state === 'Streaming' && confirming.length < k) {
    const advice = `Add an instance, or run \`howdah rebuild --instance ${name}\` when writes can wait.`;
    return wait('WouldStallCommits', `${name} is not rebuilt, since commits would wait for its copy. ${advice}`);
  }

  // A copy drops the standby's data first, and fails at the primary's first damaged page.
  const verify = { pod: primary.name, id: `${name} ${since}` };
  if (primary.report?.predictive?.verified !== verify.id) {
    const message = primary.report?.predictive
      ? `${name} is rebuilt once ${primary.name} has checked all its own pages.`
      : `${name} is rebuilt once ${primary.name} has a new pod, whose agent can check its pages.`;
    return { reason: 'VerifyingPrimary', message, orders: { verify } };
  }
  const orders = { verify, rebuild: { pod: name, term, since } };
  return { reason: 'RebuildingStandby', message: `${name} drops its data, and copies ${primary.name}.`, orders };
}

/** The standby that an order to verify was given for. */
export function getOrderedStandby({ verify }: Pick<PredictiveConfig, 'verify'>): string | undefined {
  return verify?.id.split(' ')[0];
}
