import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { cloneRoot } from '../../sandbox/clone';

const docs = readdirSync(path.join(cloneRoot, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

function prose(page: string): string {
  return readFileSync(path.join(cloneRoot, page), 'utf8').replace(/^```[^]*?^```/gm, '');
}

/** The links within the repository, with their files named from its root. */
function findLinks(page: string): { file: string; anchor?: string }[] {
  return [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, file, anchor]) => ({
    file: file ? path.join(path.dirname(page), file) : page,
    anchor,
  }));
}

/** Lists the anchors of a page's headings, as GitHub generates them. */
function findAnchors(page: string): string[] {
  return [...prose(page).matchAll(/^#+ (.*)$/gm)].map(([, title = '']) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every link leads to a file, and to a heading of it', () => {
  const leads = ({ file, anchor }: { file: string; anchor?: string }): boolean =>
    existsSync(path.join(cloneRoot, file)) && (anchor === undefined || findAnchors(file).includes(anchor));
  const links = ['README.md', 'CONTRIBUTING.md', ...docs].flatMap((page) =>
    findLinks(page).map((link) => ({ page, ...link })),
  );
  expect(links.length).toBeGreaterThan(docs.length);
  expect(links.filter((link) => !leads(link))).toEqual([]);
});

test('the README lists every page of the manual', () => {
  const listed = findLinks('README.md').map(({ file }) => file);
  expect(docs.filter((page) => path.dirname(page) === 'docs' && !listed.includes(page))).toEqual([]);
});

test('another page links to every page', () => {
  const linked = ['README.md', 'CONTRIBUTING.md', ...docs].flatMap((page) =>
    findLinks(page)
      .map(({ file }) => file)
      .filter((file) => file !== page),
  );
  expect(docs.filter((page) => !linked.includes(page))).toEqual([]);
});
