import type { Effect, Input } from '../../agent/failover/protocol/io';
import type { State } from '../../agent/failover/protocol/state';

/** The lines that a step adds to a trace. Heartbeats, promises and probes are too many to show. */
export function describeStep(name: string, before: State, input: Input, after: State, effects: readonly Effect[]) {
  const lines: string[] = [];
  if (after.stored !== before.stored) lines.push(`sees v${after.stored?.version}`);
  if (!['tick', 'message', 'probed', 'stored', 'saved', 'readDone'].includes(input.kind)) {
    lines.push(`<- ${JSON.stringify(input)}`);
  }
  for (const effect of effects) {
    if (effect.kind === 'write') lines.push(`-> write on v${effect.basis.version}`);
    if (['operate', 'event', 'reply', 'exit'].includes(effect.kind)) lines.push(`-> ${JSON.stringify(effect)}`);
  }
  const { state, message, stuck } = after.explanation;
  if (message !== before.explanation.message) lines.push(`is ${state}${stuck ? ' (stuck)' : ''}: ${message}`);
  return lines.map((line) => `${name} ${line}`);
}
