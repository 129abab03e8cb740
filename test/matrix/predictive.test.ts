import { describePages } from '../agent/predictive/page-cases';

for (const major of [12, 13, 14, 17, 18]) describePages(major);
