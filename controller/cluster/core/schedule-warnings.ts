import { findChangedSchedules } from '../../../lib/api/derive/schedules';
import { formatFieldError } from '../../../lib/api/schema/validation';
import type { Run } from '../model/run';

const MAX_REMEMBERED = 10_000;

/**
 * Warns of each schedule whose meaning has changed, once per controller process, so that an idle fleet stays silent.
 */
export class ScheduleWarnings {
  private readonly warned = new Set<string>();

  warnOnce(run: Run): void {
    for (const message of findChangedSchedules(run.object.spec).map(formatFieldError)) {
      const key = `${run.object.metadata.uid} ${message}`;
      if (this.warned.has(key)) continue;
      if (this.warned.size >= MAX_REMEMBERED) this.warned.clear();
      this.warned.add(key);
      run.event('Warning', 'ScheduleChanged', message);
    }
  }
}
