import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { getErrorMessage } from '../../kube/errors';
import type { Container, Probe } from '../../kube/resources';
import { pause } from '../../kube/retry';
import { signal as sendSignal } from '../process/tree';
import type { LaunchSpec } from './launch';
import type { Machine } from './machine';

/** Until a probe has passed once, it runs at this interval, so that a pod is ready without waiting a full period. */
const FIRST_PASS_INTERVAL_MS = 300;

/** What a probe or a hook does. */
type Handler = Pick<Probe, 'exec' | 'httpGet' | 'tcpSocket'> & { sleep?: { seconds: number } };

export interface HandlerTarget {
  readonly address: string;
  readonly container: Container;
  readonly launch: LaunchSpec;
}

function resolvePort({ ports = [] }: Container, port: number | string): number {
  const number = typeof port === 'number' ? port : ports.find(({ name }) => name === port)?.containerPort;
  if (number === undefined) throw new Error(`the container has no port named ${port}`);
  return number;
}

async function exec(command: readonly string[], launch: LaunchSpec, signal: AbortSignal): Promise<void> {
  const [program, ...args] = launch.inside(command.map(launch.resolve));
  const child = spawn(program, args, { cwd: launch.cwd, env: launch.env, stdio: 'ignore', detached: true });
  try {
    const [status] = (await once(child, 'exit', { signal })) as [number | null];
    if (status !== 0) throw new Error(`the command exited with ${status}`);
  } finally {
    if (child.pid !== undefined) sendSignal(-child.pid, 'SIGKILL');
  }
}

async function httpGet(
  action: NonNullable<Probe['httpGet']>,
  target: HandlerTarget,
  signal: AbortSignal,
): Promise<void> {
  const request = (action.scheme === 'HTTPS' ? https : http).get({
    host: target.address,
    port: resolvePort(target.container, action.port),
    path: action.path,
    headers: Object.fromEntries((action.httpHeaders ?? []).map(({ name, value }) => [name, value])),
    // A kubelet does not verify the certificate either.
    rejectUnauthorized: false,
    agent: false,
    signal,
  });
  request.on('error', () => undefined);
  const [response] = (await once(request, 'response')) as [http.IncomingMessage];
  const { statusCode = 0 } = response.on('error', () => undefined).resume();
  if (statusCode < 200 || statusCode >= 400) throw new Error(`HTTP status ${statusCode}`);
}

async function tcpConnect(host: string, port: number, signal: AbortSignal): Promise<void> {
  const socket = net.connect({ host, port });
  await once(socket, 'connect', { signal }).finally(() => socket.destroy());
}

/** Throws if the handler fails, or has not finished when the signal aborts. */
export async function runHandler(handler: Handler, target: HandlerTarget, signal: AbortSignal): Promise<void> {
  const { address, container, launch } = target;
  if (handler.exec) await exec(handler.exec.command ?? [], launch, signal);
  if (handler.httpGet) await httpGet(handler.httpGet, target, signal);
  if (handler.tcpSocket) await tcpConnect(address, resolvePort(container, handler.tcpSocket.port), signal);
  if (handler.sleep) await pause(handler.sleep.seconds * 1000, signal);
}

export type ProbeResult = { readonly healthy: true } | { readonly healthy: false; readonly error: string };

/** Runs a probe until the signal aborts. Yields the first result that meets its threshold, and then each change. */
export async function* runProbe(
  probe: Probe,
  target: HandlerTarget,
  machine: Machine,
  signal: AbortSignal,
): AsyncGenerator<ProbeResult> {
  const { periodSeconds = 10, timeoutSeconds = 1, successThreshold = 1, failureThreshold = 3 } = probe;
  let healthy: boolean | undefined;
  let passes = 0;
  let failures = 0;
  let passedOnce = false;
  let nextPeriodAt = 0;
  await pause((probe.initialDelaySeconds ?? 0) * 1000, signal);
  while (!signal.aborted) {
    await machine.whenRunning(signal);
    const startedAt = performance.now();
    const error = await runHandler(probe, target, AbortSignal.timeout(timeoutSeconds * 1000)).then(
      () => undefined,
      getErrorMessage,
    );
    if (signal.aborted) return;
    if (machine.state !== 'running') continue;

    if (error === undefined) {
      passes += 1;
      failures = 0;
      passedOnce = true;
      if (passes >= successThreshold && healthy !== true) yield { healthy: (healthy = true) };
    } else if (passedOnce || startedAt >= nextPeriodAt) {
      // The extra attempts before the first pass do not count towards the failure threshold.
      passes = 0;
      failures += 1;
      nextPeriodAt = startedAt + periodSeconds * 1000;
      if (failures >= failureThreshold && healthy !== false) yield { healthy: (healthy = false), error };
    }
    const intervalMs = passedOnce ? periodSeconds * 1000 : FIRST_PASS_INTERVAL_MS;
    await pause(Math.max(0, startedAt + intervalMs - performance.now()), signal);
  }
}
