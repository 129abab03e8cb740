import { open } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PodRunner } from './pod-runner';

const FOLLOW_INTERVAL_MS = 200;

function lastLines(text: string, count: number): string {
  return count === 0 ? '' : (text.match(/[^\n]*\n|[^\n]+/g) ?? []).slice(-count).join('');
}

/** Answers `kubectl logs`. Containers write straight to their files, so no line has a time. */
export async function sendLog(
  pod: PodRunner,
  name: string,
  query: URLSearchParams,
  response: ServerResponse,
): Promise<void> {
  const unsupported = ['timestamps', 'sinceSeconds', 'sinceTime', 'limitBytes'].filter((option) => query.has(option));
  if (unsupported.length > 0) throw new Error(`The sandbox's logs do not implement ${unsupported.join(', ')}.`);

  const runner = pod.allContainers.find(({ container }) => container.name === name);
  const previous = query.get('previous') === 'true';
  // While a container waits to restart, its last run counts as the previous one too.
  const kind = previous && !runner?.status.state?.waiting ? 'previous.log' : 'log';
  const file = await open(pod.site.file(name, kind)).catch(() => {
    throw new Error(`Container "${name}" has no ${previous ? 'previous ' : ''}run.`);
  });
  try {
    const process = previous || query.get('follow') !== 'true' ? undefined : runner?.process;
    const text = await file.readFile('utf8');
    response.write(query.has('tailLines') ? lastLines(text, Number(query.get('tailLines'))) : text);
    while (process && !process.signal.aborted && !response.closed) {
      await sleep(FOLLOW_INTERVAL_MS);
      response.write(await file.readFile());
    }
    response.end();
  } finally {
    await file.close();
  }
}
