// The side of `AgentChild` that runs in the child process.

export type AnyCalls = Record<string, (...args: any[]) => unknown>;

/** The answer to the call with that `id`, or a `line` of the log. */
export interface Message {
  readonly id?: number;
  readonly result?: unknown;
  readonly error?: string;
  readonly line?: object;
}

// The test may have ended already, so a failure to send is ignored.
const send = (message: Message): void => void process.send!(message, () => undefined);

export const sendLine = (line: string): void => send({ line: JSON.parse(line) });

export function answerCalls(calls: AnyCalls): void {
  process.on('message', async ({ id, name, args }: { id: number; name: string; args: unknown[] }) => {
    try {
      send({ id, result: await calls[name]!(...args) });
    } catch (error) {
      send({ id, error: String(error) });
    }
  });
}
