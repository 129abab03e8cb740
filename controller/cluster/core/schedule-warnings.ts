import { findChangedSchedules } from '../../../lib/api/derive/schedules';
import { formatFieldError } from '../../../lib/api/schema/validation';
import type { Run } from '../model/run';

const MOST_REMEMBERED = 10_000;

/**
 * Warns of each schedule whose meaning has changed, once per controller process, so that an idle fleet stays silent.
 */
export class ScheduleWarnings {
  private readonly given = new Set<string>();

  give(run: Run): void {
    for (const message of findChangedSchedules(run.object.spec).map(formatFieldError)) {
      const key = `${run.object.metadata.uid} ${message}`;
      if (this.given.has(key)) continue;
      if (this.given.size >= MOST_REMEMBERED) this.given.clear();
      this.given.add(key);
      run.event('Warning', 'ScheduleChanged', message);
    }
  }
}
