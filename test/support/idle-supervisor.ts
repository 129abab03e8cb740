import pino from 'pino';
import { FEATURES } from '../../agent/programs/features';
import { Supervisor } from '../../agent/supervisor/supervisor';

/** Creates a supervisor that starts no feature, and so only supplies the features' PostgreSQL parameters. */
export const createIdleSupervisor = (): Supervisor =>
  new Supervisor(FEATURES, { log: pino({ enabled: false }), recordFailure: () => undefined });
