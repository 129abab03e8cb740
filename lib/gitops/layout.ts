import { type App, Names, YamlOutputType } from 'cdk8s';
import type { PlatformApp } from '../constructs/platform-app';
import { type Bundle, findBundleErrors, listBundles } from '../synth/bundles';
import { isMarked } from '../synth/construct-tree';
import { findMisplaced } from './placement';

// Where synth writes each chart, and so where its Application must look.

export function getDefaultPath(app: App): string {
  const environment = isMarked(app, 'PlatformApp') ? (app as PlatformApp).environment : undefined;
  return environment === undefined ? 'dist' : `dist/${environment}`;
}

/**
 * Builds the glob that matches a bundle's files. A plain App writes a file for each chart, and puts a number before
 * each file's name as soon as any chart depends on another.
 */
export function includePattern(app: App, { name, charts }: Bundle): string {
  if (isMarked(app, 'PlatformApp')) return `${name}.yaml`;
  const files = charts.map((chart) => `${Names.toDnsLabel(chart)}${app.outputFileExtension}`);
  return `{${files.flatMap((file) => [file, `[0-9][0-9][0-9][0-9]-${file}`]).join(',')}}`;
}

export function findLayoutErrors(app: App): string[] {
  const bundles = listBundles(app);
  const errors = [...findBundleErrors(bundles), ...findMisplaced(bundles)];
  if (!isMarked(app.node.findChild('root'), 'Root')) {
    errors.push('needs the id "root" for the root Application. Rename the construct that has it.');
  }
  if (app.yamlOutputType !== YamlOutputType.FILE_PER_CHART) {
    errors.push('needs one file for each chart. Remove yamlOutputType from the App, or use PlatformApp.');
  }
  return errors;
}
