import type { ConditionFacts, Problem } from '../../../lib/api/derive/health';
import type { Condition } from '../../../lib/api/schema/conditions';
import type { Survey } from '../../cluster/survey';

export type Section = [title: string, lines: string[]];

/** What one feature adds to `howdah status`. The text is built from `Fields`, which `-o json` prints too. */
export interface StatusPart<Fields> {
  buildFields(survey: Survey): Fields;
  /** Returns the conditions that the agents report, which may be newer than those in the cluster's status. */
  listLiveConditions?(fields: Fields): ConditionFacts[];
  /** Returns the types of the stored conditions that the live conditions replace. */
  listReplacedConditions?(fields: Fields): string[];
  /** Returns rows of a label and a text, for the summary at the top. */
  formatSummaryRows?(fields: Fields): string[][];
  formatSections?(fields: Fields, conditions: readonly Condition[]): Section[];
  formatNotes?(fields: Fields): string[];
  /** Says whether the part's own sections show a problem, so that the list of problems leaves it out. */
  showsProblem?(problem: Problem): boolean;
}
