import { Event } from '../../kube/resources';
import { client } from './client';
import type { Database } from './database';
import { eventually } from './eventually';

/** Gives the messages of the events with that reason. */
export type NewEvents = (reason: string) => Promise<string[]>;

function listEvents({ name, namespace }: Database): Promise<Event[]> {
  return client.list(Event, { namespace, fieldSelector: `involvedObject.name=${name}` });
}

function messagesOf(events: readonly Event[], reason: string): string[] {
  return events.filter((event) => event.reason === reason).map(({ message }) => message ?? '');
}

/** The messages of a database's events with that reason. */
export async function eventsOf(db: Database, reason: string): Promise<string[]> {
  return messagesOf(await listEvents(db), reason);
}

/** How often an event with that reason has happened. A repeat raises an event's count. */
export async function countEvents(db: Database, reason: string): Promise<number> {
  const events = (await listEvents(db)).filter((event) => event.reason === reason);
  return events.reduce((sum, { count = 1 }) => sum + count, 0);
}

/** Waits for a warning with that reason, whose message has the text. */
export function untilWarning(db: Database, reason: string, text: string): Promise<void> {
  const warning = expect.objectContaining({ type: 'Warning', reason, message: expect.stringContaining(text) });
  return eventually(async () => expect(await listEvents(db)).toContainEqual(warning));
}

/**
 * Like `eventsOf`, for the events that are written from now on. An agent does not repeat a message within a minute, so
 * do not wait with this for one that an earlier test could have caused word for word.
 */
export async function recordEvents(db: Database): Promise<NewEvents> {
  const earlier = new Set((await listEvents(db)).map(({ metadata }) => metadata.resourceVersion));
  const isNew = ({ metadata }: Event) => !earlier.has(metadata.resourceVersion);
  return async (reason) => messagesOf((await listEvents(db)).filter(isNew), reason);
}
