import { AsyncLocalStorage } from 'node:async_hooks';

// Timers, sockets and promises inherit the scope that made them, so an uncaught error can be traced to its feature.

type ErrorHandler = (error: unknown) => void;

const scope = new AsyncLocalStorage<ErrorHandler | undefined>();

/** Runs work so that uncaught errors of everything that it starts go to `onError`. */
export function runInFeatureScope<T>(onError: ErrorHandler, work: () => T): T {
  return scope.run(onError, work);
}

/**
 * Runs code that a feature may call, but whose errors must end the process instead of counting as the feature's errors.
 */
export function runOutsideFeatures<T>(work: () => T): T {
  return scope.run(undefined, () => {
    try {
      return work();
    } catch (error) {
      process.nextTick(() => {
        throw error;
      });
      throw error;
    }
  });
}

/** Passes each uncaught error and unhandled rejection to the feature that caused it, or else to `onFatal`. */
export function handleUncaughtErrors(onFatal: ErrorHandler): void {
  const handle = (error: unknown): void => (scope.getStore() ?? onFatal)(error);
  process.on('uncaughtException', handle).on('unhandledRejection', handle);
}
