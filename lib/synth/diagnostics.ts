import type { IConstruct } from 'constructs';
import { validateOnce } from './once';

/**
 * Lists every error of an app. It has no stack trace, since the errors name their constructs and a trace would bury
 * them.
 */
export class SynthError extends Error {
  override readonly name = 'SynthError';

  constructor(errors: readonly string[]) {
    const count = errors.length === 1 ? '1 fault' : `${errors.length} faults`;
    super([`The app has ${count}, so nothing was written:`, ...errors.map((error) => `  ${error}`)].join('\n'));
    this.stack = `${this.name}: ${this.message}`;
  }
}

/**
 * Prints the warnings that `find` returns at synth, each only once. They are printed from a validation, which is the
 * only hook that every kind of App calls, and which an App may call many times.
 */
export function warnAtSynth(scope: IConstruct, find: () => readonly string[]): void {
  const warn = createWarningPrinter();
  validateOnce(scope, () => {
    for (const warning of find()) warn(`[${scope.node.path}] ${warning}`);
    return [];
  });
}

/** Returns a function that prints a warning, unless it has printed the same before. */
export function createWarningPrinter(): (text: string) => void {
  const warned = new Set<string>();
  return (text) => {
    if (!warned.has(text)) console.warn(`Warning: ${text}`);
    warned.add(text);
  };
}
