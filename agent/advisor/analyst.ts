// The program that the agent starts for one analysis, so that the parser costs the agent no memory and no heartbeat.
import type { Assignment } from './advice';
import { analyse } from './analysis';
import { describeFault } from './faults';

analyse(JSON.parse(process.argv[2] ?? '') as Assignment).then(
  (advice) => process.stdout.write(JSON.stringify(advice), () => process.exit(0)),
  (error: unknown) => process.stderr.write(describeFault(error), () => process.exit(1)),
);
