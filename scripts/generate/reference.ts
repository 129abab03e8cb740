import type { Kind } from '../../lib/api/schema/kind';
import { describeDefault, type FieldSchema, toFieldSchema } from '../../lib/api/schema/openapi';
import { KINDS } from '../../lib/api/v1/kinds';
import { COMMAND, constructs } from './sources';

export function generateReference(): string {
  const others = constructs.filter(({ apiVersion }) => apiVersion === undefined);
  const names = [...KINDS.map(({ kind }) => kind), ...others.map(({ name }) => name)];
  return [
    '# Reference',
    `Every field of every kind and construct. \`${COMMAND}\` writes this page from the schemas.`,
    names.map((name) => `- [${name}](#${name.toLowerCase()})`).join('\n'),
    ...KINDS.flatMap(formatKindSection),
    ...others.flatMap(({ name, schema }) => [`## ${name}`, "The construct's props.", formatInputTable(schema)]),
  ].join('\n\n');
}

function formatKindSection(kind: Kind): string[] {
  const { description, shortNames = [], status } = kind.definition;
  const scope = kind.namespaced ? 'namespaced' : 'cluster-scoped';
  const names = [kind.plural, ...shortNames].map(formatCode).join(', ');
  const isConstruct = constructs.some(({ name }) => name === kind.kind);
  const statusRows = listFields(toFieldSchema(status)).map(({ label, type, meaning }) => [label, type, meaning]);
  return [
    `## ${kind.kind}`,
    `${description} It is ${formatCode(kind.apiVersion)}, ${scope}, and known to kubectl as ${names}.`,
    `### ${kind.kind} spec`,
    ...(isConstruct ? ["These are also the construct's props, beside `metadata`."] : []),
    formatInputTable(kind.specSchema()),
    `### ${kind.kind} status`,
    formatTable(['Field', 'Type', 'Meaning'], statusRows),
  ];
}

function formatInputTable(schema: FieldSchema): string {
  const rows = listFields(schema).map(({ label, type, unset, meaning }) => [label, type, unset, meaning]);
  return formatTable(['Field', 'Type', 'Default', 'Meaning'], rows);
}

type Row = Record<'label' | 'type' | 'unset' | 'meaning', string>;

function listFields({ properties = {}, required = [] }: FieldSchema, prefix = ''): Row[] {
  return Object.entries(properties).flatMap(([name, field]) => {
    const inner = field.items ?? field;
    const path = `${prefix}${name}${field.items ? '[]' : ''}`;
    const choices = inner.enum ? ` One of ${inner.enum.map(formatCode).join(', ')}.` : '';
    const isSection = field.properties && field.default;
    const row = {
      label: formatCode(path),
      type: inner.additionalProperties ? 'map' : (inner.type ?? 'string or integer'),
      unset: required.includes(name) ? '**required**' : isSection ? '' : escapeCell(describeDefault(field)),
      meaning: `${escapeCell(field.description ?? '')}${choices}`,
    };
    return [row, ...listFields(inner, `${path}.`), ...listFields(inner.additionalProperties ?? {}, `${path}.*.`)];
  });
}

function formatTable(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function formatCode(text: string): string {
  return `\`${text}\``;
}

/** Within backticks only `|` needs escaping, and any other backslash would be shown. */
function escapeCell(text: string): string {
  return text.replace(/`[^`]*`|[|<*_]/g, (found) => (found.length > 1 ? found.replaceAll('|', '\\|') : `\\${found}`));
}
