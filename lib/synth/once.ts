import type { App } from 'cdk8s';
import type { IConstruct } from 'constructs';

// Caches results for the length of one synth. cdk8s validates the whole app again for each chart, and several checks
// read the same object. Outside a synth nothing is cached, since a construct may change at any time.

/**
 * The key under which an app holds its running synth. The symbol is registered, so that two copies of this package
 * agree on it.
 */
const CURRENT = Symbol.for('howdah.CurrentSynth');

type Root = IConstruct & Partial<Pick<App, 'synth' | 'synthYaml'>> & { [CURRENT]?: symbol };

/** Runs `action` as one synth of the app. */
export function asOneSynth<T>(app: Root, action: () => T): T {
  const outer = app[CURRENT];
  app[CURRENT] = Symbol();
  try {
    return action();
  } finally {
    app[CURRENT] = outer;
  }
}

/** A plain `App` has no hook for the start and the end of a synth, so this wraps its methods. */
export function trackSynths(app: Root): void {
  const synth = app.synth?.bind(app);
  const synthYaml = app.synthYaml?.bind(app);
  if (synth) app.synth = (...args) => asOneSynth(app, () => synth(...args));
  if (synthYaml) app.synthYaml = (...args) => asOneSynth(app, () => synthYaml(...args));
}

/** Wraps `compute`, so that it runs only once during each synth of the scope's app. */
function oncePerSynth<T>(scope: IConstruct, compute: () => T): () => T {
  const app: Root = scope.node.root;
  let last: { synth: symbol; value: T } | undefined;
  return () => {
    const synth = app[CURRENT];
    if (!synth) return compute();
    if (last?.synth !== synth) last = { synth, value: compute() };
    return last.value;
  };
}

/** Wraps `compute`, so that it runs only once for each construct during each synth. */
export function oncePerConstruct<C extends IConstruct, T>(compute: (construct: C) => T): (construct: C) => T {
  const known = new WeakMap<C, () => T>();
  return (construct) => {
    let result = known.get(construct);
    if (!result) known.set(construct, (result = oncePerSynth(construct, () => compute(construct))));
    return result();
  };
}

/** Adds a validation that is too costly to repeat for each chart. */
export function validateOnce(scope: IConstruct, validate: () => string[]): void {
  scope.node.addValidation({ validate: oncePerSynth(scope, validate) });
}
