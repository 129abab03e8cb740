import { listPreloadedExtensions } from '../../../lib/api/derive/parameters';
import type { AgentFeature } from '../../supervisor/feature';
import { AccessKeeper } from './runner';

/** Keeps the declared roles, databases and extensions. */
export const accessFeature: AgentFeature = {
  name: 'access',
  phase: 'instance',
  create: ({ instance }) => new AccessKeeper(instance),
  parameters: ({ config }) => ({ libraries: listPreloadedExtensions(config.access?.databases ?? []) }),
};
