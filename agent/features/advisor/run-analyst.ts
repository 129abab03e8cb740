import { execFile } from 'node:child_process';
import path from 'node:path';
import { programEnvironment } from '../../postgres/server/programs';
import { type Advice, type Assignment, GRACE_MS } from './advice';

/** It shares the pod's memory limit with PostgreSQL. */
const NODE_OPTIONS = ['--max-old-space-size=128', '--max-semi-space-size=2'];

/** Analyses in a process of its own. */
export function runAnalyst(assignment: Assignment, signal: AbortSignal): Promise<Advice> {
  const args = [...NODE_OPTIONS, path.join(__dirname, 'analyst.js'), JSON.stringify(assignment)];
  const options = { signal, env: programEnvironment(), timeout: assignment.limitMs + 2 * GRACE_MS, maxBuffer: 2 ** 23 };
  return new Promise<string>((resolve, reject) => {
    // By name, since the toolkit runs Node.js through its own loader, which is what `process.execPath` names.
    execFile('node', args, options, (error, output, complaint) => {
      if (!error) return resolve(output);
      // Only what it says as it gives up is known to hold no literal.
      const told = error.code === 1 && !complaint.includes('\n');
      reject(new Error(told ? complaint : `its process ended with ${error.signal ?? error.code}`));
    });
  }).then((output) => JSON.parse(output) as Advice);
}
