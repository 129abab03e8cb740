// Reads the current package lists of Debian's archive. Mirrors are not trusted, so a list is used only if Debian has
// signed it.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { getErrorMessage } from '../../kube/errors';
import { sha256 } from './files';
import type { Mirror, Mirrors } from './mirrors';
import { type Architecture, DEBIAN_PACKAGES, DEBIAN_RELEASE, type Pin } from './pins';
import { readTreeFile } from './tree';
import { decompress, unpackDebianPackage } from './unpack';

/** The fingerprints of the keys with which Debian 13 signs its archive and its security archive. */
const SIGNING_KEYS = ['04B54C3CDCA79751B16BC6B5225629DF75B188BD', '5E04A1E3223A19A20706E20F9904613D4CCE68C6'];
const KEYRING = { package: 'debian-archive-keyring', file: 'usr/share/keyrings/debian-archive-keyring.gpg' };

const SUITES = { debian: DEBIAN_RELEASE.name, 'debian-security': `${DEBIAN_RELEASE.name}-security` };
type DebianRepository = keyof typeof SUITES;

/** A suite's lists as a mirror gave them. Nothing in them is verified yet. */
interface Index {
  readonly repository: DebianRepository;
  readonly mirror: Mirror;
  readonly release: Buffer;
  readonly listName: string;
  readonly listChecksum: string;
  readonly list: string;
}

async function fetchIndex(repository: DebianRepository, architecture: Architecture, mirrors: Mirrors): Promise<Index> {
  const folder = `dists/${SUITES[repository]}`;
  const listName = `main/binary-${architecture}/Packages.xz`;
  const errors: string[] = [];
  for (const mirror of mirrors.list(repository)) {
    try {
      const release = await mirror.get(`${folder}/InRelease`);
      const packed = release && (await mirror.get(`${folder}/${listName}`));
      if (!release || !packed)
        throw new Error(`${mirror.toString()} has no ${folder}/${release ? listName : 'InRelease'}.`);
      const list = Buffer.from(await decompress(listName, packed)).toString();
      return { repository, mirror, release, listName, listChecksum: sha256(packed), list };
    } catch (error) {
      errors.push(getErrorMessage(error));
    }
  }
  throw new Error(`The list of packages of ${repository} could not be read. ${errors.join('\n')}`);
}

function findPins({ repository, list }: Index, names: readonly string[]): Pin[] {
  return list.split('\n\n').flatMap((stanza) => {
    const field = (key: string): string | undefined => new RegExp(`^${key}: (.*)$`, 'm').exec(stanza)?.[1];
    const name = field('Package') ?? '';
    if (!names.includes(name)) return [];
    const version = field('Version') ?? '';
    const file = field('Filename') ?? '';
    const checksum = field('SHA256') ?? '';
    return [{ name, version, repository, file, sha256: checksum, source: field('Source') }];
  });
}

/** Downloads Debian's keyring. It can come from any mirror, because only a signature by a known fingerprint counts. */
async function fetchKeyring(index: Index): Promise<Uint8Array> {
  const [pin] = findPins(index, [KEYRING.package]);
  const archive = pin && (await index.mirror.get(pin.file));
  const keyring = archive && readTreeFile(await unpackDebianPackage(archive), KEYRING.file);
  if (!keyring) throw new Error(`${index.mirror.toString()} has no ${KEYRING.package}, whose keys verify the lists.`);
  return keyring;
}

/** Returns the signed text of a document, or `undefined` if it has no valid signature by Debian. */
function readSignedText(document: Buffer, keyring: Uint8Array): string | undefined {
  const folder = mkdtempSync(path.join(tmpdir(), 'howdah-keys-'));
  try {
    const keys = path.join(folder, 'keys.gpg');
    writeFileSync(keys, keyring);
    const args = ['--homedir', folder, '--keyring', keys, '--status-fd', '3', '--output', '-', '-'];
    const { error, status, output } = spawnSync('gpgv', args, {
      input: document,
      encoding: 'utf8',
      stdio: Array<'pipe'>(4).fill('pipe'),
    });
    if (error && 'code' in error && error.code === 'ENOENT') {
      throw new Error("Renewing the pins needs gpgv, to verify Debian's signature. Install the package gpgv or gnupg.");
    }
    // The last word of the line is the fingerprint of the primary key.
    const signers = [...(output[3] ?? '').matchAll(/^\[GNUPG:\] VALIDSIG .* (\w+)$/gm)].map((match) => match[1] ?? '');
    return status === 0 && signers.some((key) => SIGNING_KEYS.includes(key)) ? (output[1] ?? undefined) : undefined;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function verify({ repository, mirror, release, listName, listChecksum }: Index, keyring: Uint8Array): void {
  const lines = readSignedText(release, keyring)?.split('\n');
  if (!lines?.includes(`Codename: ${SUITES[repository]}`)) {
    throw new Error(
      `The list of ${SUITES[repository]} on ${mirror.toString()} is not signed by Debian. Choose another --mirror.`,
    );
  }
  if (!lines.some((line) => line.startsWith(` ${listChecksum} `) && line.endsWith(` ${listName}`))) {
    throw new Error(
      `${listName} of ${SUITES[repository]} on ${mirror.toString()} is not the one that Debian signed. ` +
        'The mirror may be in the middle of an update. Try again, or choose another --mirror.',
    );
  }
}

/** Pins the newest version of each of Debian's packages that the image needs, security updates included. */
export async function pinDebianPackages(architecture: Architecture, mirrors: Mirrors): Promise<Pin[]> {
  const main = await fetchIndex('debian', architecture, mirrors);
  const indexes = [main, await fetchIndex('debian-security', architecture, mirrors)];
  const keyring = await fetchKeyring(main);
  for (const index of indexes) verify(index, keyring);
  const offered = indexes.flatMap((index) => findPins(index, DEBIAN_PACKAGES));
  return DEBIAN_PACKAGES.map((name) => {
    const [newest] = offered
      .filter((pin) => pin.name === name)
      .sort((a, b) => compareDebianVersions(b.version, a.version));
    if (!newest) throw new Error(`Debian ${DEBIAN_RELEASE.number} has no package ${name} for ${architecture}.`);
    return newest;
  });
}

/** Ranks a character as dpkg does: first a tilde, then the end of the text, then letters, and then other characters. */
function rankCharacter(character: string | undefined): number {
  if (character === undefined) return 0;
  if (character === '~') return -1;
  return character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

function compareParts(left: string, right: string): number {
  // The split puts runs of non-digits at the even indexes, and runs of digits at the odd indexes.
  const leftRuns = left.split(/(\d+)/);
  const rightRuns = right.split(/(\d+)/);
  for (let run = 0; run < Math.max(leftRuns.length, rightRuns.length); run++) {
    const a = leftRuns[run] ?? '';
    const b = rightRuns[run] ?? '';
    if (run % 2 === 1 && Number(a) !== Number(b)) return Number(a) - Number(b);
    for (let index = 0; run % 2 === 0 && index < Math.max(a.length, b.length); index++) {
      if (a[index] !== b[index]) return rankCharacter(a[index]) - rankCharacter(b[index]);
    }
  }
  return 0;
}

function splitVersion(version: string): string[] {
  const [, epoch = '0', upstream = '', revision = ''] = /^(?:(\d+):)?(.*?)(?:-([^-]*))?$/.exec(version) ?? [];
  return [epoch, upstream, revision];
}

/** Orders two versions as dpkg does. The result is negative if the first is older. */
export function compareDebianVersions(left: string, right: string): number {
  const others = splitVersion(right);
  return splitVersion(left).reduce((order, part, index) => order || compareParts(part, others[index] ?? ''), 0);
}
