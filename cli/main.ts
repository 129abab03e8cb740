import { getErrorMessage, isForbidden } from '../kube/errors';
import { createProgram } from './program';

function formatError(error: unknown): string {
  const advice = isForbidden(error) ? "\nThe namespace's edit or admin role has the rights for every command." : '';
  return `${getErrorMessage(error)}${advice}`;
}

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    console.error(`Error: ${formatError(error)}`);
    process.exitCode = 1;
  })
  // The exit is explicit, since a port-forward to a dead node may still be connecting and would keep the process alive.
  .finally(() => process.stdout.write('', () => process.exit()));
