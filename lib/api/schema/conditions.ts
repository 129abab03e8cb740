import { z } from 'zod';

const conditionSchema = z.object({
  type: z.string().describe('What the condition is about, such as Ready.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().describe('Why, as one word for programs.'),
  message: z.string().describe('Why, and what to do, for people.'),
  lastTransitionTime: z.string().meta({ format: 'date-time', description: 'When the status last changed.' }),
  observedGeneration: z.int().optional().describe('The generation of the spec that this was found for.'),
});

export type Condition = z.output<typeof conditionSchema>;

/** The `conditions` field of a status. */
export const conditionsSchema = z.array(conditionSchema).meta({
  description: 'The state of each concern, with the reason for every wait and refusal.',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['type'],
});

export function findCondition(conditions: readonly Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}
