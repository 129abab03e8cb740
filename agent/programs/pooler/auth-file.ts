import { randomBytes } from 'node:crypto';
import type { PoolerConfig } from '../../../lib/api/wire/pooler';

type Login = PoolerConfig['logins'][number];

/** PgBouncer stops reading the file at a longer password, which would lock out the logins after it. */
const MAX_PASSWORD_BYTES = 995;

/** Matches what PgBouncer may mistake for a stored hash. PgBouncer has no way to mark a password as plain text. */
const HASH_PATTERN = /^(md5[0-9a-f]{32}|\$*SCRAM-SHA-256\$[ -~]*)$/;
/** SCRAM drops this character from a password before it derives the keys (RFC 4013). */
const SOFT_HYPHEN = '\u00AD';

export function fitsPgBouncer({ password }: Login): boolean {
  return Buffer.byteLength(password) <= MAX_PASSWORD_BYTES && !password.includes('\0');
}

/**
 * The text of PgBouncer's `auth_file`, over the life of one PgBouncer process.
 *
 * PgBouncer never forgets a user that it has read. From version 1.25 it also keeps the SCRAM keys of a user who has
 * left the file, so that the old password goes on working. It drops those keys only when it reads the user again. So
 * a login that was removed stays in the file, with a password that nobody knows.
 */
export class AuthFile {
  private readonly everListed = new Set<string>();
  private readonly unknownPassword = randomBytes(32).toString('base64');
  private current: readonly string[] = [];

  /** @returns the file's text, and whether a login of the previous call is gone. */
  update(logins: readonly Login[]): { text: string; removed: boolean } {
    const passwords = new Map(logins.filter(fitsPgBouncer).map(({ name, password }) => [name, password]));
    const removed = this.current.some((name) => !passwords.has(name));
    this.current = [...passwords.keys()];
    for (const name of this.current) this.everListed.add(name);
    const lines = [...this.everListed].map(
      (name) => `${quote(name)} ${quote(asPlainText(passwords.get(name) ?? this.unknownPassword))}\n`,
    );
    return { text: lines.join(''), removed };
  }
}

/** Spells a password so that PgBouncer cannot mistake it for a hash, while SCRAM still derives the same keys. */
function asPlainText(password: string): string {
  return HASH_PATTERN.test(password) ? SOFT_HYPHEN + password : password;
}

function quote(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}
