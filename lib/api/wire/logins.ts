import { z } from 'zod';
import { parseStored } from '../schema/stored-format';

// The passwords of a cluster, as the controller keeps them in the instance Secret.

const loginSchema = z.object({
  /** The role's own name, or its `alternateLogin`. */
  name: z.string(),
  password: z.string(),
  /**
   * A random ID that is new with each password. An agent reports the ID once the password works, so the report reveals
   * nothing about the password.
   */
  id: z.string(),
  /** Whether the password came from the role's `passwordSecret`. */
  external: z.boolean().optional(),
});

const roleLoginsSchema = z.object({
  role: z.string(),
  /** The login that the role's Secret holds. Left out until the first password works. */
  current: loginSchema.extend({ since: z.iso.datetime() }).optional(),
  /** The login that is being set in PostgreSQL, and is not in the role's Secret yet. */
  next: loginSchema.optional(),
  /** The login that the role's Secret held before the current one. */
  previous: loginSchema.extend({ until: z.iso.datetime() }).optional(),
  /** The last request for a password rotation that the controller has acted on. */
  request: z.string().optional(),
});

const storedLoginsSchema = z.object({ format: z.literal(1), roles: z.array(roleLoginsSchema) });

export type Login = z.output<typeof loginSchema>;
export type RoleLogins = z.output<typeof roleLoginsSchema>;
export type StoredLogins = z.output<typeof storedLoginsSchema>;

export interface LoginInUse extends Login {
  readonly role: string;
}

/** @throws if the text is damaged or newer. The message quotes none of the text. */
export function parseStoredLogins(text: string): StoredLogins {
  return parseStored("The instance Secret's logins.json", storedLoginsSchema, text);
}

/** Lists every login that must work. If a login has several passwords, the newest one is listed. */
export function listLoginsInUse({ roles }: StoredLogins): LoginInUse[] {
  return roles.flatMap(({ role, previous, current, next }) => {
    const oldestFirst = [previous, current, next].filter((login) => login !== undefined);
    return [...new Map(oldestFirst.map(({ name, password, id }) => [name, { role, name, password, id }])).values()];
  });
}
