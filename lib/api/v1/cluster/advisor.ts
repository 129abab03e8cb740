import { z } from 'zod';
import { optional, section, text } from '../../schema/fields';
import { volumeSize } from '../../schema/quantity';

/** The condition that says whether there is advice, and if not, why. */
export const ADVISOR_READY_CONDITION = 'IndexAdvisorReady';

/** The maximum number of entries in each list of the advisor's status. */
export const MAX_ADVICE = 20;

const period = (example: string): z.ZodDefault<z.ZodString> =>
  text(/^[1-9]\d{0,7}[smhd]$/, 16, {
    problem: 'must be a whole number of s, m, h or d, above zero',
    fix: `Write it like ${example}.`,
  })
    .meta({ unit: 'duration' })
    .default(example);

export const indexAdvisorField = section(
  z.strictObject({
    mode: z
      .enum(['Disabled', 'Recommend', 'Apply'])
      .default('Disabled')
      .describe('Recommend lists indexes in the status. Apply also builds them, in the maintenance window.'),
    interval: period('1h').describe('The time between two analyses.'),
    diskBudget: optional(
      volumeSize,
      'The most that the indexes which Apply has built may take together, in Ki to Ti.',
      "a tenth of the volume's size",
    ),
    trialPeriod: period('1h').describe('The least time for which a built index is measured before it is judged.'),
    unusedAfter: period('7d').describe('For how long no instance must have scanned an index to list it as unused.'),
  }),
  'Finds the indexes that the costliest statements lack. It needs an image with HypoPG.',
);

const tableFields = {
  database: z.string().describe('The database.'),
  table: z.string().describe('The table, with its schema, quoted as in SQL.'),
};
const columns = z.array(z.string()).describe("The index's columns, in order.");
const indexFields = {
  ...tableFields,
  index: z.string().describe('The index, with its schema, quoted as in SQL.'),
  sizeBytes: z.int().describe('Its size at the last VACUUM or ANALYZE.'),
};

const recommendationSchema = z.object({
  ...tableFields,
  columns,
  ddl: z.string().describe('The statement that builds it.'),
  estimatedGainPercent: z.number().describe("The share of the database's analysed statement time that it would save."),
  estimatedSizeBytes: z.int().describe("HypoPG's estimate of its size."),
  statements: z
    .array(
      z.object({
        queryId: z.string().describe('Its queryid in pg_stat_statements.'),
        text: z.string().describe('How it begins, with no literal and no comment.'),
      }),
    )
    .describe('Up to two statements that gain the most.'),
  waiting: z.string().optional().describe('Why Apply does not build it now.'),
});

const builtSchema = z.object({
  ...tableFields,
  columns,
  name: z.string().describe("The index's name. On a partitioned table, that of the first partition's."),
  state: z.string().describe('Building, OnTrial, Kept, Dropping, Dropped or Failed.'),
  since: z.string().describe('When it reached that state.'),
  sizeBytes: z.int().optional().describe('Its size when it was built.'),
  measuredGainPercent: z.number().optional().describe('By how much the time of the statements that it is for fell.'),
  message: z.string().optional().describe('Why it is in that state.'),
});

export const unusedIndexSchema = z.object(indexFields);
const duplicateSchema = z.object({
  ...indexFields,
  coveredBy: z.string().describe('The index that does all it does.'),
});

/** The fields that the status and the agent's report share. */
export const advisorFindingFields = {
  analyzedAt: z.string().describe('When statements were last analysed. While none runs, there is no new analysis.'),
  request: z.string().describe('The last request of `howdah advise --refresh` that was served.'),
  analyzedStatements: z.int().describe('How many of the costliest statements were planned.'),
  skippedStatements: z.int().describe('How many of them could not be parsed or planned.'),
  recommendations: z.array(recommendationSchema).describe('The indexes that are worth building, the best first.'),
  built: z.array(builtSchema).describe('The indexes that Apply has built or tried, the latest first.'),
  duplicates: z.array(duplicateSchema).describe('The largest indexes that another covers. They are never dropped.'),
};

export const advisorStatusSchema = z
  .object({
    ...advisorFindingFields,
    unused: z
      .array(unusedIndexSchema)
      .describe('The largest indexes that no instance has scanned. They are never dropped.'),
  })
  .partial()
  .describe(`What the index advisor has found and done. Each list has at most ${MAX_ADVICE} entries.`);
export type AdvisorStatus = z.output<typeof advisorStatusSchema>;
export type Recommendation = z.output<typeof recommendationSchema>;
export type BuiltIndex = z.output<typeof builtSchema>;
