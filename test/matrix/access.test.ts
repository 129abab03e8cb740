import { passCases } from '../agent/features/access/reconciler-cases';

describe.each([12, 14, 18])('roles and databases on PostgreSQL %i', passCases);
