import { describePages } from '../agent/features/predictive/page-cases';

for (const major of [12, 13, 14, 17, 18]) describePages(major);
