import { reconcilerCases } from './reconciler-cases';

jest.setTimeout(120_000);

describe('on PostgreSQL 16', () => reconcilerCases(16));
