import fs from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import ts from 'typescript';
import { createProgram } from '../../cli/program';
import { parseFlags } from '../../controller/runtime/flags';
import { type FieldSchema, toCrdSchema } from '../../lib/api/schema/openapi';
import { KINDS } from '../../lib/api/v1/kinds';
import manifest from '../../package.json';
import { constructs } from '../generate/sources';
import { buildCommandSchema } from './commands';
import { compareExports } from './compare-exports';
import { compareSchemas, findRemovals } from './compare-schemas';
import { compareCrds, type Definition, readCrds, stripDescriptions } from './crds';
import { parseMetricNames } from './metrics';
import { readExports } from './read-exports';
import type { Exports } from './shapes';

/** The public surface, which later releases must keep compatible. */
export interface Surface {
  readonly crds: Record<string, Definition>;
  readonly exports: Exports;
  /** The schemas of the constructs that have no CRD. Their TypeScript types do not show bounds and patterns. */
  readonly props: Record<string, FieldSchema>;
  readonly commands: Record<string, FieldSchema>;
  readonly metrics: readonly string[];
}

const root = path.join(__dirname, '../..');

export function readCurrentSurface(): Surface {
  const controller = new Command();
  parseFlags({ name: 'howdah-controller', version: manifest.version, converts: true }, [], controller);
  const pages = ['docs/monitoring.md', 'docs/controller.md'].map((page) => path.join(root, page));
  const props = constructs
    .filter(({ apiVersion }) => apiVersion === undefined)
    .map(({ name, schema }) => [name, stripDescriptions(toCrdSchema(schema, { stateDefaults: true }))] as const);
  return {
    crds: readCrds(KINDS.map((kind) => kind.crd())),
    exports: readPackageExports(),
    props: Object.fromEntries(props),
    commands: { howdah: buildCommandSchema(createProgram()), [controller.name()]: buildCommandSchema(controller) },
    metrics: pages.flatMap((page) => parseMetricNames(fs.readFileSync(page, 'utf8'))).sort(),
  };
}

/** package.json says which entry points there are, and tsconfig.json where their sources lie. */
function readPackageExports(): Exports {
  const file = ts.readConfigFile(path.join(root, 'tsconfig.json'), (name) => ts.sys.readFile(name));
  const { options } = ts.parseJsonConfigFileContent(file.config, ts.sys, root);
  const names = Object.keys(manifest.exports)
    .filter((subpath) => !subpath.endsWith('.json'))
    .map((subpath) => path.posix.join(manifest.name, subpath));
  const entries = Object.fromEntries(names.map((name) => [name, path.join(root, options.paths?.[name]?.[0] ?? name)]));
  return readExports(ts.createProgram(Object.values(entries), options), entries);
}

/** Returns a line for each breaking change from `before` to `after`. */
export function findBreaks(before: Surface, after: Surface): string[] {
  const comparePart = (part: 'props' | 'commands'): string[] =>
    Object.entries(before[part]).flatMap(([name, old]) => {
      const now = after[part][name];
      return now ? compareSchemas(name, old, now, part === 'commands' ? ' ' : '.') : [`${name}: was removed`];
    });
  return [
    ...compareCrds(before.crds, after.crds),
    ...compareExports(before.exports, after.exports),
    ...comparePart('props'),
    ...comparePart('commands'),
    ...findRemovals('metrics', before.metrics, after.metrics),
  ];
}
