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
    ...KINDS.flatMap(kindSection),
    ...others.flatMap(({ name, schema }) => [`## ${name}`, "The construct's props.", inputTable(schema)]),
  ].join('\n\n');
}

function kindSection(kind: Kind): string[] {
  const { description, shortNames = [], status } = kind.definition;
  const scope = kind.namespaced ? 'namespaced' : 'cluster-scoped';
  const names = [kind.plural, ...shortNames].map(code).join(', ');
  const isConstruct = constructs.some(({ name }) => name === kind.kind);
  const statusRows = fieldsOf(toFieldSchema(status)).map(({ label, type, meaning }) => [label, type, meaning]);
  return [
    `## ${kind.kind}`,
    `${description} It is ${code(kind.apiVersion)}, ${scope}, and known to kubectl as ${names}.`,
    `### ${kind.kind} spec`,
    ...(isConstruct ? ["These are also the construct's props, beside `metadata`."] : []),
    inputTable(kind.specSchema()),
    `### ${kind.kind} status`,
    table(['Field', 'Type', 'Meaning'], statusRows),
  ];
}

function inputTable(schema: FieldSchema): string {
  const rows = fieldsOf(schema).map(({ label, type, unset, meaning }) => [label, type, unset, meaning]);
  return table(['Field', 'Type', 'Default', 'Meaning'], rows);
}

type Row = Record<'label' | 'type' | 'unset' | 'meaning', string>;

function fieldsOf({ properties = {}, required = [] }: FieldSchema, prefix = ''): Row[] {
  return Object.entries(properties).flatMap(([name, field]) => {
    const inner = field.items ?? field;
    const path = `${prefix}${name}${field.items ? '[]' : ''}`;
    const choices = inner.enum ? ` One of ${inner.enum.map(code).join(', ')}.` : '';
    const isSection = field.properties && field.default;
    const row = {
      label: code(path),
      type: inner.additionalProperties ? 'map' : (inner.type ?? 'string or integer'),
      unset: required.includes(name) ? '**required**' : isSection ? '' : cell(describeDefault(field)),
      meaning: `${cell(field.description ?? '')}${choices}`,
    };
    return [row, ...fieldsOf(inner, `${path}.`), ...fieldsOf(inner.additionalProperties ?? {}, `${path}.*.`)];
  });
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function code(text: string): string {
  return `\`${text}\``;
}

/** Within backticks only the bar needs escaping, and any other backslash would show. */
function cell(text: string): string {
  return text.replace(/`[^`]*`|[|<*_]/g, (found) => (found.length > 1 ? found.replaceAll('|', '\\|') : `\\${found}`));
}
