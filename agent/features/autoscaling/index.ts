import { getErrorMessage } from '../../../kube/errors';
import { LOAD_PATH } from '../../../lib/api/wire/status-port';
import { buildJsonReply, type HttpReply } from '../../runtime/status-server';
import type { AgentFeature } from '../../supervisor/feature';
import { LoadMeter } from './load';

/** Serves the instance's load, from which the controller decides the number of replicas. */
export const autoscalingFeature: AgentFeature = {
  name: 'autoscaling',
  phase: 'pod',
  create(context) {
    const { namespace, pod } = context.environment;
    const meter = new LoadMeter(
      `${namespace}/${pod}`,
      () => context.getInstance(),
      () => context.getReport().lagBytes,
    );
    const serve = (): Promise<HttpReply> =>
      meter.read().then(buildJsonReply, (error: unknown) => ({ status: 503, body: `${getErrorMessage(error)}\n` }));
    return { routes: { [LOAD_PATH]: serve } };
  },
};
