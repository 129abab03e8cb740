import type { ClientConfig } from 'pg';
import type { Instance } from '../postgres/instance';
import { Session } from '../postgres/session';
import { superuserOptions } from '../postgres/superuser-options';
import { Refusal } from './problems';

/** A database's owner can set these for everybody who connects. The last keeps ordinary event triggers from firing. */
const GUEST_SETTINGS = {
  role: 'none',
  local_preload_libraries: '',
  default_tablespace: '',
  default_table_access_method: 'heap',
  standard_conforming_strings: 'on',
  session_replication_role: 'replica',
};

// Only a superuser makes an event trigger, but data from elsewhere may bring one whose function is an ordinary role's.
const PLANTED_TRIGGERS = `
  select evtname as name from pg_event_trigger join pg_proc p on p.oid = evtfoid join pg_roles r on r.oid = proowner
  where evtenabled in ('A', 'R') and not rolsuper and current_setting('event_triggers', true) is distinct from 'off'`;

export interface Server {
  readonly major: number;
  address(): ClientConfig;
}

/** The server that the protocol has started. */
export function liveServer({ configuration, server }: Instance): Server {
  return {
    major: configuration.major,
    address: () => ({ host: configuration.placement.socketDir, port: server.port, ssl: false }),
  };
}

/** For the superuser's sessions in a database that is somebody else's. */
export function guestOptions(major: number): string {
  return superuserOptions(major, { ...GUEST_SETTINGS, ...(major >= 17 && { event_triggers: 'off' }) });
}

export async function visit<T>(server: Server, database: string, work: (session: Session) => Promise<T>): Promise<T> {
  const session = new Session(() => ({ ...server.address(), database, options: guestOptions(server.major) }));
  try {
    return await work(session);
  } finally {
    session.close();
  }
}

/** It comes before a guest changes a schema. */
export async function refusePlantedTriggers(session: Session, signal: AbortSignal): Promise<void> {
  const [trigger] = await session.query<{ name: string }>(PLANTED_TRIGGERS, signal);
  if (!trigger) return;
  throw new Refusal(
    `Its event trigger ${trigger.name} would run an ordinary role's function as the superuser. ` +
      'Drop that function with CASCADE.',
  );
}
