import { unescape } from 'node:querystring';
import { getErrorMessage } from '../../kube/errors';
import { findAptMirrors } from './apt-sources';
import { findCondaMirrors } from './conda-setup';
import { basicAuthorization, fetchWithProxy } from './http';
import { REPOSITORIES, type Repository } from './pins';

function findOnMachine(repository: Repository): string[] {
  return repository === 'conda-forge' ? findCondaMirrors() : findAptMirrors(repository === 'debian-security');
}

/** Where packages come from: the mirrors that were asked for, or else those that the machine is set up with. */
export class Mirrors {
  readonly #chosen = new Map<Repository, string[]>();
  readonly #found = new Map<Repository, Mirror[]>();

  /** Each value is `REPOSITORY=URL`, or a URL under which every repository has a folder of its name. */
  constructor(values: readonly string[] = process.env.HOWDAH_MIRRORS?.match(/\S+/g) ?? []) {
    for (const value of values) {
      const named = REPOSITORIES.find((repository) => value.startsWith(`${repository}=`));
      const address = named ? value.slice(named.length + 1) : value;
      // The error does not quote the value, because the value may hold a password.
      if (!Mirror.parse(address)) {
        throw new Error(
          `--mirror and HOWDAH_MIRRORS take an http or https URL, or NAME=URL where NAME is one of ${REPOSITORIES.join(', ')}.`,
        );
      }
      for (const repository of named ? [named] : REPOSITORIES) {
        const full = named ? address : address.replace(/\/*(\?.*)?$/, `/${repository}$1`);
        const earlier = this.#chosen.get(repository) ?? [];
        this.#chosen.set(repository, [...earlier, full]);
      }
    }
  }

  /** Returns the first address that the user chose for a repository, including its credentials. */
  chosenAddress(repository: Repository): string | undefined {
    return this.#chosen.get(repository)?.[0];
  }

  /** Lists a repository's mirrors, in the order in which to ask them. */
  list(repository: Repository): Mirror[] {
    const known = this.#found.get(repository);
    if (known) return known;
    const addresses = this.#chosen.get(repository) ?? findOnMachine(repository);
    const mirrors = addresses.flatMap((address) => Mirror.parse(address) ?? []);
    if (mirrors.length === 0) {
      const client = repository === 'conda-forge' ? 'conda or mamba' : 'apt';
      throw new Error(
        `This machine has no ${client} that is set up with a mirror of ${repository}. ` +
          `Name one with --mirror ${repository}=URL, or put ${repository}=URL into HOWDAH_MIRRORS.`,
      );
    }
    this.#found.set(repository, mirrors);
    return mirrors;
  }
}

/**
 * One mirror of a package repository. Its address may hold credentials, so the address is private and messages show
 * only the host.
 */
export class Mirror {
  readonly #base: URL;
  readonly #authorization: string | undefined;

  /** Parses a mirror's address. Returns undefined if it is not an HTTP or HTTPS URL. */
  static parse(address: string): Mirror | undefined {
    return /^https?:\/\//.test(address) && URL.canParse(address) ? new Mirror(new URL(address)) : undefined;
  }

  private constructor(url: URL) {
    const { username, password } = url;
    this.#authorization = username || password ? basicAuthorization(unescape(username), unescape(password)) : undefined;
    this.#base = new URL(url.origin + url.pathname.replace(/\/*$/, '/') + url.search);
  }

  /** Returns the mirror's origin. The path is left out, because some mirrors take a token as a part of the path. */
  toString(): string {
    return this.#base.origin;
  }

  /** Downloads a file. Returns `undefined` if the mirror says that it has no such file. */
  async get(file: string): Promise<Buffer | undefined> {
    // Mirrors in an object store read a plus sign as a space.
    const url = new URL(file.replaceAll('+', '%2B') + this.#base.search, this.#base);
    const response = await fetchWithProxy(url, {
      headers: this.#authorization ? { authorization: this.#authorization } : {},
    });
    if (!response.ok) {
      await response.body?.cancel();
      if (response.status === 404 || response.status === 410) return undefined;
      const advice = [401, 403].includes(response.status) ? " Check the mirror's user name and password." : '';
      throw new Error(`${this.toString()} answered with HTTP ${response.status}.${advice}`);
    }
    try {
      return Buffer.from(await response.arrayBuffer());
    } catch (error) {
      throw new Error(`The download from ${this.toString()} broke off (${getErrorMessage(error)}). Try again.`);
    }
  }
}
