import { request } from 'node:http';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { ApiError, getErrorMessage } from '../../kube/errors';
import { portForward } from '../../kube/port-forward';
import { parseReport } from '../../lib/api/derive/instances';
import { parseStored } from '../../lib/api/schema/stored-format';
import { type Command, type CommandResult, commandResultSchema } from '../../lib/api/wire/commands';
import {
  INSTANCE_SECRET_KEYS,
  instanceSecretName,
  PEER_PORT,
  PEER_SERVER_NAME,
  STATUS_PORT,
} from '../../lib/api/wire/instance';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { createSecretReader, type Target } from './target';

/** The timeout is short, since an instance that does not answer is often the reason for asking. */
const REPORT_TIMEOUT_MS = 3000;
const COMMAND_TIMEOUT_MS = 15_000;

/** Asks an agent what it is doing now. */
export async function fetchReport({ client, namespace }: Target, pod: string): Promise<InstanceReport> {
  const signal = AbortSignal.timeout(REPORT_TIMEOUT_MS);
  const stream = await portForward(client, { name: pod, namespace }, STATUS_PORT, REPORT_TIMEOUT_MS);
  const report = parseReport(await sendRequest(stream, '/status', signal));
  if (!report) throw new Error('Its report is not one that this version of howdah can read.');
  return report;
}

/** Returns the agent's answer once it has accepted the command. The agent carries the command out afterwards. */
export async function sendCommand(target: Target, pod: string, command: Command): Promise<string> {
  const secret = await createSecretReader(target, instanceSecretName(target.name));
  const { certificate, key, ca: caKey } = INSTANCE_SECRET_KEYS;
  const identity = { cert: secret(certificate), key: secret(key), ca: secret(caKey) };
  let result: CommandResult;
  try {
    const socket = await portForward(target.client, { name: pod, namespace: target.namespace }, PEER_PORT);
    const secure = connect({ socket, servername: PEER_SERVER_NAME, ...identity });
    const answer = await sendRequest(secure, '/command', AbortSignal.timeout(COMMAND_TIMEOUT_MS), {
      format: 1,
      ...command,
    });
    result = parseStored('Its answer', commandResultSchema, answer);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    throw new Error(`The agent of ${pod} did not confirm the command: ${getErrorMessage(error)}`, { cause: error });
  }
  if (!result.accepted) throw new Error(`${pod} refused: ${result.message}`);
  return result.message;
}

/** Sends one HTTP request over a connection that is already open, and then closes the connection. */
async function sendRequest(connection: Duplex, path: string, signal: AbortSignal, body?: object): Promise<string> {
  const method = body ? 'POST' : 'GET';
  const headers = { 'Content-Type': 'application/json' };
  try {
    return await new Promise((resolve, reject) => {
      connection.on('error', reject);
      request({ method, path, headers, signal, createConnection: () => connection }, (response) => {
        text(response).then((answer) => {
          if (response.statusCode === 200) resolve(answer);
          else reject(new Error(`It answered with HTTP ${response.statusCode}: ${answer.trim()}`));
        }, reject);
      })
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  } catch (error) {
    throw signal.aborted ? new Error('It did not answer in time.') : error;
  } finally {
    connection.destroy();
  }
}
