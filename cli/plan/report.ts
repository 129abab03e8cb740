import type { FieldChange } from '../../lib/api/derive/changes';
import { type Effect, EFFECTS } from '../../lib/api/derive/changes/effects';
import { preview } from '../../lib/api/schema/validation';
import { counted } from '../format';
import { shorten } from '../manifests/cap';
import type { Plan, ResourcePlan } from './compare';
import { fitBlocks } from './fit';

const WORDS: Record<Effect, string> = {
  Nothing: 'nothing',
  Reload: 'reload',
  RollingRestart: 'rolling restart',
  Downtime: 'downtime',
  DataRetained: 'data retained',
  DataDeleted: 'data deleted',
  Refused: 'refused',
};

const SIGNS = { Create: '+', Update: '~', Remove: '-', Keep: '=' };

/** GitHub takes 65,536 characters in a comment. */
const MOST_MARKDOWN = 60_000;
const LONGEST_CODE = 500;
const LONGEST_PROSE = 1500;

export function planAsText(plan: Plan): string {
  const blocks = plan.resources.map((resource) =>
    [
      `${SIGNS[resource.action]} ${titleOf(resource)}: ${verdictOf(resource)}`,
      ...detailsOf(resource, { code: String, prose: String }).map((line) => `    ${line}`),
      ...resource.warnings.map(({ message }) => `    Warning: ${message}`),
    ].join('\n'),
  );
  return [...plan.notes, ...blocks, `${headlineOf(plan)} ${tallyOf(plan)}`].join('\n\n');
}

/** A list and no table, since reasons are long and a pull request is narrow. */
export function planAsMarkdown(plan: Plan): string {
  const head = ['### howdah plan', `**${headlineOf(plan)}** ${tallyOf(plan)}`, ...plan.notes.map(prose)].join('\n\n');
  const blocks = plan.resources.map((resource) => ({
    resource,
    title: `- ${resource.action} ${code(titleOf(resource))}: **${verdictOf(resource)}**`,
    details: [
      ...resource.warnings.map(({ message }) => `  - **Warning:** ${prose(message)}`),
      ...detailsOf(resource, { code, prose }).map((line) => `  - ${line}`),
    ],
  }));
  const { lines, omitted } = fitBlocks(blocks, MOST_MARKDOWN - head.length);
  const more = omitted.length > 0 ? `The text output has ${omitted.length} more: ${countsOf(omitted).join(', ')}.` : '';
  return [head, lines.join('\n'), more].filter(Boolean).join('\n\n');
}

function titleOf({ environment, kind, namespace, name }: ResourcePlan): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}${environment ? ` (${environment})` : ''}`;
}

function verdictOf({ effect, changes, action }: ResourcePlan): string {
  if (action === 'Create' && effect === 'Nothing') return 'created';
  const isUpgrade = changes.some((change) => change.field === 'spec.version' && change.effect === 'Downtime');
  return effect === 'Downtime' && isUpgrade ? 'upgrade with downtime' : WORDS[effect];
}

type Style = Record<'code' | 'prose', (text: string) => string>;

function detailsOf({ action, changes }: ResourcePlan, style: Style): string[] {
  if (action === 'Update' && changes.length === 0) return ['It is written differently, and means the same.'];
  return changes.map((change) => detailOf(change, style));
}

function detailOf({ field, before, after, reason }: FieldChange, style: Style): string {
  const hasValues = before !== undefined || after !== undefined;
  if (!hasValues && (field === 'spec' || reason.startsWith(field))) return style.prose(reason);
  const show = (value: unknown): string => (value === undefined ? 'unset' : style.code(preview(value)));
  const [from, to] = withoutCommonItems(before, after);
  return `${style.code(field)}: ${hasValues ? `${show(from)} -> ${show(to)}. ` : ''}${style.prose(reason)}`;
}

/** Values are cut short, which would hide the one entry of a long list that differs. */
function withoutCommonItems(before: unknown, after: unknown): [unknown, unknown] {
  if (!Array.isArray(before) || !Array.isArray(after)) return [before, after];
  const only = (one: unknown[], other: unknown[]): unknown[] => {
    const common = new Set(other.map((item) => JSON.stringify(item)));
    const own = one.filter((item) => !common.has(JSON.stringify(item)));
    return own.length < one.length ? [...own, '...'] : own;
  };
  return JSON.stringify([before, after]).length <= 100 ? [before, after] : [only(before, after), only(after, before)];
}

function headlineOf({ safe, effect, resources }: Plan): string {
  if (resources.length === 0) return 'No changes.';
  const unknown = resources.filter(({ warnings }) => warnings.some((each) => each.code === 'UnknownRemoval')).length;
  if (safe && unknown > 0) return `Howdah cannot tell whether data is lost by ${counted(unknown, 'removal')}.`;
  if (safe) return 'No data is known to be deleted or left behind.';
  if (effect === 'Refused') return 'This change would be refused.';
  return effect === 'DataDeleted' ? 'This change deletes data.' : 'This change leaves data behind.';
}

function countsOf(resources: readonly ResourcePlan[]): string[] {
  const sorted = EFFECTS.toReversed().flatMap((effect) => resources.filter((each) => each.effect === effect));
  const verdicts = sorted.map(verdictOf);
  return [...new Set(verdicts)].map((word) => `${word} ${verdicts.filter((each) => each === word).length}`);
}

function tallyOf({ resources, unchanged }: Plan): string {
  const warnings = resources.flatMap((each) => each.warnings).length;
  const tail = warnings > 0 ? ` ${counted(warnings, 'warning')}.` : '';
  return `Resources: ${[...countsOf(resources), `unchanged ${unchanged}`].join(', ')}.${tail}`;
}

/** Names and values come from the pull request, and must not become markup, links or mentions. */
function code(given: string): string {
  const text = shorten(given, LONGEST_CODE);
  const fence = '`'.repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  const padding = fence.length > 1 ? ' ' : '';
  return `${fence}${padding}${text.replace(/[\r\n]/g, ' ')}${padding}${fence}`;
}

function prose(text: string): string {
  return shorten(text, LONGEST_PROSE)
    .replace(/[\r\n]/g, ' ')
    .replace(/[\\`*_[\]<>&~$|]/g, '\\$&')
    .replace(/@(?=\w)/g, '@\u200B');
}
