// Bundles `howdah/runtime` with its libraries, so that a team that imports only constructs does not depend on them.
import path from 'node:path';
import { build } from 'esbuild';

build({
  absWorkingDir: path.join(__dirname, '..'),
  entryPoints: ['controller/runtime/public.ts'],
  outfile: 'build/runtime.js',
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  logLevel: 'warning',
}).catch(() => {
  // esbuild has already printed the errors.
  process.exitCode = 1;
});
