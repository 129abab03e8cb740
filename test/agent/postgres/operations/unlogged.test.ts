import { describeUnloggedTables } from './unlogged-cases';

jest.setTimeout(120_000);

describeUnloggedTables(16);
