// Writes the derived files: the constructs' props, the reference page, the JSON Schemas, the alerts and the dashboard.
// With --check it writes nothing, and fails if any is stale.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { generateAlerts } from './generate/alerts';
import { generateDashboard } from './generate/dashboard';
import { generateJsonSchemas } from './generate/json-schemas';
import { generateProps } from './generate/props';
import { generateReference } from './generate/reference';
import { COMMAND } from './generate/sources';

const SCHEMAS = 'schemas';

async function generate(root: string, check: boolean): Promise<void> {
  const files = new Map([
    ['lib/constructs/props.generated.ts', generateProps()],
    ['docs/reference.md', generateReference()],
    ['monitoring/alerts.yaml', generateAlerts()],
    ['monitoring/dashboard.json', generateDashboard()],
    ...Object.entries(generateJsonSchemas()).map(([name, json]) => [`${SCHEMAS}/${name}`, json] as const),
  ]);
  const stale = (name: string): void => {
    console.error(`${name} is stale. Run \`${COMMAND}\` and commit the result.`);
    process.exitCode = 1;
  };
  const style = await resolveConfig(__filename);
  for (const [name, source] of files) {
    const filepath = path.join(root, name);
    const text = await format(source, { ...style, filepath });
    if (!check) {
      fs.mkdirSync(path.dirname(filepath), { recursive: true });
      fs.writeFileSync(filepath, text);
    } else if (!fs.existsSync(filepath) || fs.readFileSync(filepath, 'utf8') !== text) {
      stale(name);
    }
  }
  const present = fs.existsSync(path.join(root, SCHEMAS)) ? fs.readdirSync(path.join(root, SCHEMAS)) : [];
  for (const name of present.map((file) => `${SCHEMAS}/${file}`).filter((name) => !files.has(name))) {
    if (check) stale(name);
    else fs.rmSync(path.join(root, name));
  }
}

const { values } = parseArgs({ options: { check: { type: 'boolean' }, root: { type: 'string' } } });
void generate(values.root ?? path.join(__dirname, '..'), values.check ?? false);
