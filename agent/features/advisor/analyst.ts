// The agent starts this program for each analysis. In a process of its own, the SQL parser takes none of the agent's
// memory and cannot delay its heartbeats.
import { setFlagsFromString } from 'node:v8';
import type { AnalysisRequest } from './advice';
import { analyse } from './analysis';
import { describeErrorSafely } from './errors';

// Optimizing the parser's WebAssembly would take 50 MB. The flags are set here and not on the command line, where a
// Node.js that lacks one of them would refuse to start.
for (const flag of ['--no-wasm-tier-up', '--no-wasm-dynamic-tiering', '--no-turbofan']) setFlagsFromString(flag);

analyse(JSON.parse(process.argv[2] ?? '') as AnalysisRequest).then(
  (advice) => process.stdout.write(JSON.stringify(advice), () => process.exit(0)),
  (error: unknown) => process.stderr.write(describeErrorSafely(error), () => process.exit(1)),
);
