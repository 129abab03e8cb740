import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { App } from 'cdk8s';
import { parseAllDocuments } from 'yaml';
import { PlatformApp, type PostgreSQLClusterProps } from '../../lib';

export const smallDatabase: PostgreSQLClusterProps = {
  instances: 1,
  version: '16',
  storage: { size: '1Gi' },
  backup: { enabled: false },
};

/** Strings that some YAML parser reads as a boolean, a number, a date or a merge. */
export const trickyStrings = Object.fromEntries(
  'on off yes no y N 0755 0o7 0O7 0x1F 0b1 1e3 1_000 14.10 2026-01-01 1:30 = << ~ null .inf +1'
    .split(' ')
    .map((value, index) => [`value-${index}`, value]),
);

export type AppClass = typeof App | typeof PlatformApp;
export const appClasses: [string, AppClass][] = [
  ['PlatformApp', PlatformApp],
  ['a plain App', App],
];

export function readFolder(folder: string): Record<string, string> {
  return Object.fromEntries(
    fs.readdirSync(folder).map((name) => [name, fs.readFileSync(path.join(folder, name), 'utf8')]),
  );
}

/** Synthesizes the app that `declare` fills, and returns its files by name. */
export function synthFiles(declare: (app: App) => unknown, Class: AppClass = PlatformApp): Record<string, string> {
  const outdir = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-synth-'));
  try {
    const app = new Class({ outdir });
    declare(app);
    app.synth();
    return readFolder(outdir);
  } finally {
    fs.rmSync(outdir, { recursive: true });
  }
}

export function parseManifests(yaml: string, version: '1.1' | '1.2' = '1.2'): any[] {
  return parseAllDocuments(yaml, { version })
    .map((document) => document.toJS())
    .filter(Boolean);
}

export function synthManifests(declare: (app: App) => unknown, Class?: AppClass): any[] {
  return Object.values(synthFiles(declare, Class)).flatMap((yaml) => parseManifests(yaml));
}

/** Reads the databases and tenants in `test/examples/`. */
export function exampleManifests(): any[] {
  return Object.values(readFolder(path.join(__dirname, '../examples')))
    .flatMap((yaml) => parseManifests(yaml))
    .filter(({ kind }) => kind === 'PostgreSQLCluster' || kind === 'TenantNamespace');
}
