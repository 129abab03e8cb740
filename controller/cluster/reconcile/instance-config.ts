import { ConfigMap } from '../../../kube/resources';
import { instanceConfigName } from '../../../lib/api/wire/instance-config';
import { predictiveConfigOf } from '../../predictive/config';
import { isStorageFixed } from '../../predictive/volumes';
import { ReconcileError } from '../../runtime';
import type { Plan } from '../decide/plan';
import { restartRequest } from '../decide/rollout';
import { withinSizeLimit } from '../manifests/config-size';
import { buildInstanceConfig, buildInstanceConfigMap, readInstanceConfig } from '../manifests/instance-config';
import type { Observed } from '../observed';
import { announceRestart } from './rollout';
import type { Run } from './run';

export async function reconcileInstanceConfig(run: Run, plan: Plan, observed: Observed): Promise<void> {
  const restart = restartRequest(observed, plan, new Date());
  const storageFixed = isStorageFixed(observed, plan) || undefined;
  const config = {
    ...buildInstanceConfig(plan),
    ...predictiveConfigOf(observed, plan, new Date()),
    storageFixed,
    restart,
  };
  const earlier = readInstanceConfig(observed.configMap);
  const { config: sized, refusal } = withinSizeLimit(config, earlier);
  await run.children.apply(ConfigMap, buildInstanceConfigMap(plan, sized));
  announceRestart(run, earlier?.restart, restart);
  if (refusal) throw new ReconcileError('ConfigurationRefused', refusal, { terminal: true });
}

/** A paused cluster learns of the pause, and of requests for a backup. The rest of its configuration stays. */
export async function passOnPause(run: Run, plan: Plan): Promise<void> {
  const key = { name: instanceConfigName(plan.name), namespace: plan.namespace };
  await run.children.update(ConfigMap, key, (existing) => {
    const config = readInstanceConfig(existing) ?? buildInstanceConfig(plan);
    const backup = config.backup && { ...config.backup, requests: plan.backup?.requests ?? [] };
    const paused = plan.spec.paused || config.hibernation === true;
    const predictive = config.predictive && { scrubSchedule: config.predictive.scrubSchedule };
    return buildInstanceConfigMap(plan, { ...config, paused, restart: undefined, predictive, backup });
  });
}
