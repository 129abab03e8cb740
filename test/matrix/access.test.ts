import { reconcilerCases } from '../agent/features/access/reconciler-cases';

describe.each([12, 14, 18])('roles and databases on PostgreSQL %i', reconcilerCases);
