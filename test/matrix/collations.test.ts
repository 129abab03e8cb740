import { libcCases } from '../agent/features/collations/libc-cases';

describe.each([12, 13, 14, 15, 17, 18])('a newer C library under PostgreSQL %i', libcCases);
