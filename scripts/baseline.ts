// `npm run baseline [-- --accept-breaks]`: records the current public surface as the compatibility baseline.
import path from 'node:path';
import { parseArgs } from 'node:util';
import { getErrorMessage } from '../kube/errors';
import { BASELINE, renewBaseline } from './compatibility/baseline';
import { readCurrentSurface } from './compatibility/surface';

try {
  const { values } = parseArgs({ options: { 'accept-breaks': { type: 'boolean', default: false } } });
  const breaks = renewBaseline(BASELINE, readCurrentSurface(), { acceptBreaks: values['accept-breaks'] });
  for (const each of breaks) console.log(`Recorded a break: ${each}`);
  console.log(`Wrote ${path.relative('.', BASELINE)}.`);
} catch (error) {
  console.error(getErrorMessage(error));
  process.exitCode = 1;
}
