import { ensurePostgreSQL } from '../../sandbox/tools/catalog';
import { AdvisedServer } from '../agent/features/advisor/advised-server';
import { planningCases } from '../agent/features/advisor/planning-cases';

describe.each([12, 13, 14, 16, 17, 18])('planning statements on PostgreSQL %i', (major) => {
  const server = new AdvisedServer(major);
  beforeAll(async () => server.start(await ensurePostgreSQL(String(major))));
  afterAll(() => server.stop());
  planningCases(server);
});
