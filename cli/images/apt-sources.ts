import { listFilesBySuffix, readOptionalFile } from './files';

/** Matches Debian's own suites. Third-party repositories mostly add a word to these names, or have no `main`. */
const SUITE = /^(bullseye|bookworm|trixie|forky|duke|sid|(old)*stable|testing|unstable)(-security)?$/;

interface Source {
  readonly uris: readonly string[];
  readonly suites: readonly string[];
  readonly components: readonly string[];
}

function parseLines(text: string): Source[] {
  return [...text.matchAll(/^[ \t]*deb[ \t]+(?:\[.*?\][ \t]*)?([^#\n]+)/gm)].map(([, rest = '']) => {
    const words = rest.trim().split(/\s+/);
    return { uris: words.slice(0, 1), suites: words.slice(1, 2), components: words.slice(2) };
  });
}

function parseStanzas(text: string): Source[] {
  return text
    .replace(/^#.*\n?/gm, '')
    .split(/\n\s*\n/)
    .flatMap((stanza) => {
      const field = (name: string): string[] =>
        new RegExp(`^${name}:(.*(\n[ \t].*)*)`, 'im').exec(stanza)?.[1]?.trim().split(/\s+/) ?? [];
      if (field('Enabled')[0] === 'no' || !field('Types').includes('deb')) return [];
      return [{ uris: field('URIs'), suites: field('Suites'), components: field('Components') }];
    });
}

/** Expands a `mirror+file:` source, with which Debian's cloud images keep the addresses in a separate file. */
function expandMirrorList(uri: string): string[] {
  const list = /^mirror\+file:(.*)/.exec(uri)?.[1];
  return list ? (readOptionalFile(list).match(/^https?:\S+/gm) ?? []) : [uri];
}

/** Adds the login that `auth.conf` has for an address. As in apt, an entry with no scheme is only for HTTPS. */
function addLogin(address: string, logins: string): string {
  if (!URL.canParse(address)) return address;
  const url = new URL(address);
  for (const [, machine = '', login = '', password = ''] of logins.matchAll(
    /machine\s+(\S+)\s+login\s+(\S+)\s+password\s+(\S+)/g,
  )) {
    const prefix = (machine.includes('://') ? machine : `https://${machine}`).replace(/\/*$/, '/');
    if (url.username || !`${url.origin}${url.pathname}/`.startsWith(prefix)) continue;
    url.username = encodeURIComponent(login);
    url.password = encodeURIComponent(password);
  }
  return url.href;
}

/** Lists the addresses of Debian's archive, or of its security archive, that apt is set up with. */
export function findAptMirrors(security: boolean, folder = '/etc/apt'): string[] {
  const sources = [
    ...[`${folder}/sources.list`, ...listFilesBySuffix(`${folder}/sources.list.d`, '.list')]
      .map(readOptionalFile)
      .flatMap(parseLines),
    ...listFilesBySuffix(`${folder}/sources.list.d`, '.sources').map(readOptionalFile).flatMap(parseStanzas),
  ];
  const logins = [`${folder}/auth.conf`, ...listFilesBySuffix(`${folder}/auth.conf.d`, '.conf')]
    .map(readOptionalFile)
    .join('\n');
  const addresses = sources
    .filter(({ components }) => components.includes('main'))
    .filter(({ suites }) => suites.some((suite) => SUITE.test(suite) && suite.endsWith('-security') === security))
    .flatMap(({ uris }) => uris.flatMap(expandMirrorList));
  // A vendor's repository can look like Debian's, so the addresses that have Debian's usual ending are asked first.
  const usual = addresses.filter((address) => /\/debian(-security)?\/?$/.test(address));
  return [...new Set([...usual, ...addresses])].map((address) => addLogin(address, logins));
}
