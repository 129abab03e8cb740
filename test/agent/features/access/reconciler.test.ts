import { passCases } from './reconciler-cases';

jest.setTimeout(120_000);

describe('on PostgreSQL 16', () => passCases(16));
