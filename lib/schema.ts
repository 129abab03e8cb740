// The entry point `howdah/schema`, for defining a kind. It loads neither cdk8s nor the Kubernetes client, so that an
// app and a controller can share a definition.
export { z } from 'zod';
export { conditionsSchema } from './api/schema/conditions';
export type { OlderVersion } from './api/schema/conversion';
export { integer, map, optional, section, text } from './api/schema/fields';
export {
  defineKind,
  withOlderVersion,
  type Kind,
  type KindDefinition,
  type ObjectOf,
  type SpecOf,
  type StatusOf,
} from './api/schema/kind';
export { matches, withRules, type Rule } from './api/schema/rules';
