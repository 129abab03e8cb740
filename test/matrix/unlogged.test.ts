import { describeUnloggedTables } from '../agent/postgres/operations/unlogged-cases';

// The unit tests have 16.
for (const major of [12, 13, 14, 15, 17, 18]) describeUnloggedTables(major);
