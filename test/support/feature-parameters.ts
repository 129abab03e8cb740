import pino from 'pino';
import { FEATURES } from '../../agent/programs/features';
import { Supervisor } from '../../agent/supervisor/supervisor';

/** A supervisor that creates no feature, and so only gives PostgreSQL their parameters. */
export const createIdleSupervisor = (): Supervisor =>
  new Supervisor(FEATURES, { log: pino({ enabled: false }), recordFailure: () => undefined });
