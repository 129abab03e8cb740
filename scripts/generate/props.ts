import { describeDefault, type FieldSchema } from '../../lib/api/schema/openapi';
import { COMMAND, constructs } from './sources';

const unitTypes = { size: 'Size', duration: 'Duration', days: 'Duration', cron: 'Cron' };

function formatType(field: FieldSchema): string {
  if (field.properties) return `{\n${formatMembers(field)}}`;
  if (field.items) return `readonly (${formatType(field.items)})[]`;
  if (field.additionalProperties) return `Readonly<Record<string, ${formatType(field.additionalProperties)}>>`;
  if (field.enum) return field.enum.map((value) => `'${value}'`).join(' | ');
  const plain = field.type === 'integer' ? 'number' : (field.type ?? 'string | number');
  return field.unit ? `${plain} | ${unitTypes[field.unit]}` : plain;
}

function formatMembers({ properties = {}, required = [] }: FieldSchema): string {
  return Object.entries(properties)
    .map(([name, field]) => {
      const optional = !required.includes(name);
      const lines = [...wrap(field.description ?? ''), ...(optional ? [`@default ${describeDefault(field)}`] : [])];
      return `${formatComment(lines)}\nreadonly ${name}${optional ? '?' : ''}: ${formatType(field)};\n`;
    })
    .join('');
}

function wrap(text: string): string[] {
  return (text.match(/\S.{0,100}(?=\s|$)/g) ?? []).map((line) => line.trim());
}

function formatComment(lines: string[]): string {
  const safe = lines.map((line) => line.replaceAll('*/', '*\\/'));
  return safe.length === 1 ? `/** ${safe.join('')} */` : ['/**', ...safe.map((line) => ` * ${line}`), ' */'].join('\n');
}

export function generateProps(): string {
  const about = ["The object's labels, annotations and the like.", "@default the construct's id as the name"];
  const metadata = `${formatComment(about)}\nreadonly metadata?: ApiObjectMetadata;\n`;
  return [
    `// Generated from the schemas by \`${COMMAND}\`. Do not edit.`,
    "import type { ApiObjectMetadata, Cron, Duration, Size } from 'cdk8s';",
    ...constructs.map(
      ({ name, schema, apiVersion }) =>
        `\nexport interface ${name}Props {\n${formatMembers(schema)}${apiVersion ? metadata : ''}}`,
    ),
  ].join('\n');
}
