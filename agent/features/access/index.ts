import { AccessKeeper } from './keeper';
import type { AgentFeature } from '../../supervisor/feature';
import { preloadedExtensions } from '../../../lib/api/derive/parameters';

/** Keeps the declared roles, databases and extensions. */
export const accessFeature: AgentFeature = {
  name: 'access',
  phase: 'instance',
  create: ({ instance }) => new AccessKeeper(instance),
  parameters: ({ config }) => ({ libraries: preloadedExtensions(config.access?.databases ?? []) }),
};
