import type { AgentFeature } from '../../supervisor/feature';
import type { HttpReply } from '../../runtime/status-server';
import { LOAD_PATH } from '../../../lib/api/wire/status-port';
import { LoadMeter } from './load';
import { buildJsonReply } from '../../runtime/status-server';
import { messageOf } from '../../../kube/errors';

/** Tells the controller the load by which it scales the replicas. */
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
      meter.read().then(buildJsonReply, (error: unknown) => ({ status: 503, body: `${messageOf(error)}\n` }));
    return { routes: { [LOAD_PATH]: serve } };
  },
};
