import { Event } from '../../kube/resources';
import { client } from './client';
import type { Database } from './database';
import { eventually } from './eventually';

/** Lists the messages of the new events that have this reason. */
export type NewEvents = (reason: string) => Promise<string[]>;

function listEvents({ name, namespace }: Database): Promise<Event[]> {
  return client.list(Event, { namespace, fieldSelector: `involvedObject.name=${name}` });
}

function selectMessages(events: readonly Event[], reason: string): string[] {
  return events.filter((event) => event.reason === reason).map(({ message }) => message ?? '');
}

/** Lists the messages of a database's events that have this reason. */
export async function listEventMessages(db: Database, reason: string): Promise<string[]> {
  return selectMessages(await listEvents(db), reason);
}

/** Counts how often an event with this reason has happened, including repeats, which only raise an event's `count`. */
export async function countEvents(db: Database, reason: string): Promise<number> {
  const events = (await listEvents(db)).filter((event) => event.reason === reason);
  return events.reduce((sum, { count = 1 }) => sum + count, 0);
}

/** Waits for a warning with this reason whose message contains the text. */
export function untilWarning(db: Database, reason: string, text: string): Promise<void> {
  const warning = expect.objectContaining({ type: 'Warning', reason, message: expect.stringContaining(text) });
  return eventually(async () => expect(await listEvents(db)).toContainEqual(warning));
}

/**
 * Returns a function like `listEventMessages`, for the events written after this call. An agent does not repeat a
 * message within a minute, so do not use this to wait for a message that an earlier test could have caused word for
 * word.
 */
export async function recordEvents(db: Database): Promise<NewEvents> {
  const earlier = new Set((await listEvents(db)).map(({ metadata }) => metadata.resourceVersion));
  const isNew = ({ metadata }: Event) => !earlier.has(metadata.resourceVersion);
  return async (reason) => selectMessages((await listEvents(db)).filter(isNew), reason);
}
