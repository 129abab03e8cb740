import { describePages } from './page-cases';

jest.setTimeout(120_000);

describePages(16);
