import { defineKind, integer, z } from '../../../lib/schema';

/** A custom kind, such as a user would define. */
export const queueKind = defineKind({
  group: 'test.example.com',
  version: 'v1',
  kind: 'Queue',
  plural: 'queues',
  namespaced: true,
  description: 'A queue.',
  spec: z.strictObject({ topic: z.string(), workers: integer(1, 5, 'Use fewer.').default(1) }),
  status: z.object({}),
  columns: [],
});
