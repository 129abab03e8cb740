import { describeDefault, type FieldSchema } from '../../lib/api/schema/openapi';
import { COMMAND, constructs } from './sources';

const unitTypes = { size: 'Size', duration: 'Duration', days: 'Duration', cron: 'Cron' };

function typeOf(field: FieldSchema): string {
  if (field.properties) return `{\n${members(field)}}`;
  if (field.items) return `readonly (${typeOf(field.items)})[]`;
  if (field.additionalProperties) return `Readonly<Record<string, ${typeOf(field.additionalProperties)}>>`;
  if (field.enum) return field.enum.map((value) => `'${value}'`).join(' | ');
  const plain = field.type === 'integer' ? 'number' : (field.type ?? 'string | number');
  return field.unit ? `${plain} | ${unitTypes[field.unit]}` : plain;
}

function members({ properties = {}, required = [] }: FieldSchema): string {
  return Object.entries(properties)
    .map(([name, field]) => {
      const optional = !required.includes(name);
      const lines = [...wrap(field.description ?? ''), ...(optional ? [`@default ${describeDefault(field)}`] : [])];
      return `${comment(lines)}\nreadonly ${name}${optional ? '?' : ''}: ${typeOf(field)};\n`;
    })
    .join('');
}

function wrap(text: string): string[] {
  return (text.match(/\S.{0,100}(?=\s|$)/g) ?? []).map((line) => line.trim());
}

function comment(lines: string[]): string {
  const safe = lines.map((line) => line.replaceAll('*/', '*\\/'));
  return safe.length === 1 ? `/** ${safe.join('')} */` : ['/**', ...safe.map((line) => ` * ${line}`), ' */'].join('\n');
}

export function generateProps(): string {
  const about = ["The object's labels, annotations and the like.", "@default the construct's id as the name"];
  const metadata = `${comment(about)}\nreadonly metadata?: ApiObjectMetadata;\n`;
  return [
    `// Generated from the schemas by \`${COMMAND}\`. Do not edit.`,
    "import type { ApiObjectMetadata, Cron, Duration, Size } from 'cdk8s';",
    ...constructs.map(
      ({ name, schema, apiVersion }) =>
        `\nexport interface ${name}Props {\n${members(schema)}${apiVersion ? metadata : ''}}`,
    ),
  ].join('\n');
}
