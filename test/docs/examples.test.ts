import fs from 'node:fs';
import path from 'node:path';
import { importStrimzi, STRIMZI_PAGE } from '../support/strimzi';
import { compile, documentedExamples, findExamples, root } from './examples';

const FAULTY_PAGE = `
\`\`\`ts
import { PlatformApp } from 'howdah';
new PlatformApp().synth(app);
\`\`\`

1. In a list:

   \`\`\`typescript
   new PostgreSQLCluster(chart, 'db', { instances: 1, version: 16, storage: { size: '1Gi' } });
   \`\`\`

\`\`\`ts
instances: 3,
replicas: 3,
\`\`\`
`;

const examples = documentedExamples();
let folder: string;
let complaints: string[];

beforeAll(async () => {
  fs.mkdirSync(path.join(root, 'build'), { recursive: true });
  folder = fs.mkdtempSync(path.join(root, 'build/examples-'));
  await importStrimzi(path.join(folder, STRIMZI_PAGE));
  complaints = compile([...examples, ...findExamples('faulty.md', FAULTY_PAGE)], folder);
}, 300_000);
afterAll(() => fs.rmSync(folder, { recursive: true }));

test('every TypeScript example in the README and the docs compiles', () => {
  expect(examples.map(({ page }) => page)).toEqual(expect.arrayContaining(['README.md', 'docs/constructs.md']));
  expect(complaints.filter((text) => !text.startsWith('faulty.md'))).toEqual([]);
});

test('a fault in a module, in statements or in props is found at its line', () => {
  const lines = complaints.flatMap((text) => /^faulty\.md:(\d+)/.exec(text)?.[1] ?? []);
  expect([...new Set(lines)]).toEqual(['4', '10', '15']);
});
