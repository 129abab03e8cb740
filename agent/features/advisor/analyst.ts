// The program that the agent starts for one analysis, so that the parser costs the agent no memory and no heartbeat.
import { setFlagsFromString } from 'node:v8';
import type { Assignment } from './advice';
import { analyse } from './analysis';
import { describeFault } from './errors';

// Optimizing the parser would take 50 MB. These are set here since a Node.js that lacks one would refuse it as an option.
for (const flag of ['--no-wasm-tier-up', '--no-wasm-dynamic-tiering', '--no-turbofan']) setFlagsFromString(flag);

analyse(JSON.parse(process.argv[2] ?? '') as Assignment).then(
  (advice) => process.stdout.write(JSON.stringify(advice), () => process.exit(0)),
  (error: unknown) => process.stderr.write(describeFault(error), () => process.exit(1)),
);
