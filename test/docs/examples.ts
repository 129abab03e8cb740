import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import * as howdah from '../../lib';

export const root = path.join(__dirname, '../..');

/** A `ts` block of a page. */
export interface Example {
  readonly page: string;
  /** The number of the block's first line of code. */
  readonly line: number;
  readonly code: string;
  /** The file name that a first line such as `// main.ts` gives the block. */
  readonly name?: string;
}

export function findExamples(page: string, markdown: string): Example[] {
  const blocks = markdown.matchAll(/^([ >]*)(`{3,}|~{3,}) *(?:ts|typescript)\b.*\n([^]*?)^\1\2/gim);
  return [...blocks].map(({ 1: indent = '', 3: body = '', index }) => {
    const code = body.replace(new RegExp(`^${indent}`, 'gm'), '');
    const line = markdown.slice(0, index).split('\n').length + 1;
    return { page, line, code, name: /^\/\/ (\w[\w/.-]*\.ts)\n/.exec(code)?.[1] };
  });
}

export function documentedExamples(): Example[] {
  const docs = fs.readdirSync(path.join(root, 'docs'), { recursive: true, encoding: 'utf8' });
  const pages = ['README.md', ...docs.filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)];
  return pages.flatMap((page) => findExamples(page, fs.readFileSync(path.join(root, page), 'utf8')));
}

const PRELUDE = [
  `import { ${Object.keys(howdah).join(', ')} } from 'howdah';`,
  `import { App, Chart, Cron, Duration, Size } from 'cdk8s';`,
  `import { Deployment } from 'cdk8s-plus-34';`,
  'declare const app: App, chart: Chart, db: PostgreSQLCluster;',
].join(' ');

/** A block that imports is a module, one that starts with a field holds a database's props, and others are statements. */
function asModule({ code }: Example): string {
  if (/^(import|export) /m.test(code)) return code;
  // The prelude shares the block's first line, so that the lines keep their numbers.
  if (!/^(\/\/.*\n)*\w+:/.test(code)) return `${PRELUDE} async () => { ${code} };`;
  return `${PRELUDE} ({ ${code} }) satisfies Partial<import('howdah').PostgreSQLClusterProps>;`;
}

/** Each page has a folder, in which its named examples can import one another. */
export function getExamplePath(folder: string, { page, line, name }: Example): string {
  return path.join(folder, page, name ?? `line-${line}.ts`);
}

/**
 * Type-checks the examples in one run of the compiler, and returns its complaints by page and line.
 *
 * @param folder Must be in the checkout, whose packages and settings the examples use.
 */
export function compile(examples: readonly Example[], folder: string): string[] {
  const files = new Map<string, Example>();
  for (const example of examples) {
    const wanted = getExamplePath(folder, example);
    // A later version of a file lies beside the first.
    const file = files.has(wanted) ? wanted.replace(/\.ts$/, `-${example.line}.ts`) : wanted;
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, asModule(example));
    files.set(file, example);
  }
  const { config } = ts.readConfigFile(path.join(root, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const program = ts.createProgram([...files.keys()], options);
  return [...files].flatMap(([file, { page, line }]) => {
    const source = program.getSourceFile(file)!;
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map((found) => {
      const offset = source.getLineAndCharacterOfPosition(found.start ?? 0).line;
      return `${page}:${line + offset}: ${ts.flattenDiagnosticMessageText(found.messageText, '\n')}`;
    });
  });
}
