import { execFile } from 'node:child_process';
import path from 'node:path';
import { buildProgramEnvironment } from '../../postgres/server/programs';
import { type Advice, type AnalysisRequest, GRACE_MS } from './advice';

/** The analyst's heap is kept small, since it shares the pod's memory limit with PostgreSQL. */
const NODE_OPTIONS = ['--max-old-space-size=128', '--max-semi-space-size=2'];

/** Runs one analysis in a child process. */
export function runAnalyst(request: AnalysisRequest, signal: AbortSignal): Promise<Advice> {
  const args = [...NODE_OPTIONS, path.join(__dirname, 'analyst.js'), JSON.stringify(request)];
  const options = {
    signal,
    env: buildProgramEnvironment(),
    timeout: request.limitMs + 2 * GRACE_MS,
    maxBuffer: 2 ** 23,
  };
  return new Promise<string>((resolve, reject) => {
    // `node` is looked up by name. The toolkit runs Node.js through its own loader, so `process.execPath` names the
    // loader.
    execFile('node', args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      // Only the one line that the analyst prints when it gives up is known to contain no literal.
      const isOwnMessage = error.code === 1 && !stderr.includes('\n');
      reject(new Error(isOwnMessage ? stderr : `its process ended with ${error.signal ?? error.code}`));
    });
  }).then((stdout) => JSON.parse(stdout) as Advice);
}
