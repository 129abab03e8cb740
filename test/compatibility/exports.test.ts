import path from 'node:path';
import ts from 'typescript';
import { compareExports } from '../../scripts/compatibility/compare-exports';
import { readExports } from '../../scripts/compatibility/read-exports';

const SOURCE = `
import { Base, Other } from './library';
interface Storage { readonly size: string; readonly mode?: 'fast' | 'slow' }
export interface Props {
  readonly storage: Storage;
  /** @default 5432 */
  readonly port?: number;
  readonly names?: readonly string[];
  readonly labels?: Readonly<Record<string, string>>;
  readonly parent?: Props;
  readonly onEvent?: (event: { readonly at: number }) => void;
}
export class Database extends Base {
  static fromName(name: string): Database { throw name; }
  readonly host: string = '';
  label: string = '';
  private secret = 1;
  /** @internal */
  readonly wiring = 1;
  constructor(id: string, props: Props, extra?: boolean) { super(); }
  connect(role: string): Outcome { throw role; }
}
export type Outcome = { readonly kind: 'done' } | { readonly kind: 'again'; readonly afterMs: number };
export type SpecOf<K extends { spec: unknown }> = K['spec'] extends object ? K['spec'] : never;
interface Report { readonly phase: 'Up' | 'Down'; readonly lag: number }
export declare function watch<T extends object>(object: T): Promise<Report>;
export const rules = { tls: (): boolean => true };
`;

/** A name, the text to replace, what replaces it, and the breaks. */
const CASES: [string, string, string, ...string[]][] = [
  ['a removed export', 'export const rules', 'const rules', 'rules: is no longer exported from it'],
  ['a renamed export', 'function watch', 'function observe', 'watch: is no longer exported from it'],
  ['a removed type', 'export type Outcome', 'type Outcome', 'Outcome: is no longer exported from it'],
  [
    'a class that is only a type now',
    'export class Database',
    'export type { Database }; class Database',
    'Database: is no longer exported from it as a value',
  ],
  ['a removed prop', 'readonly names?: readonly string[];', '', 'Props.names: was removed'],
  ['a renamed prop of a type that is not exported', 'readonly mode?', 'readonly speed?', 'Storage.mode: was removed'],
  ['a prop that is now required', 'port?', 'port', 'Props.port: is now required'],
  ['a new required prop', 'size: string;', 'size: string; zone: string;', 'Storage.zone: is new, and required'],
  ['a changed prop', 'port?: number', 'port?: string', 'Props.port: the type changed from number to string'],
  ['a narrowed prop', 'size: string', "size: '1Gi'", 'Storage.size: the type changed from string to "1Gi"'],
  ['changed items', 'readonly string[]', 'readonly number[]', 'Props.names[]: the type changed from string to number'],
  [
    'a list that must be writable',
    'readonly string[]',
    'string[]',
    'Props.names: the type changed from ReadonlyArray<string> to Array<string>',
  ],
  [
    'changed values of a map',
    'string, string>',
    'string, number>',
    'Props.labels.[string]: the type changed from string to number',
  ],
  ['a removed enum value', "'fast' | 'slow'", "'fast'", 'Storage.mode: the value "slow" was removed'],
  ['a removed value of a result', "'Up' | 'Down'", "'Up' | 'Gone'", 'Report.phase: the value "Down" was removed'],
  ['a changed default', '@default 5432', '@default 5433', 'Props.port: the default changed from 5432 to 5433'],
  ['a removed method', 'connect(role', 'private connect(role', 'Database.connect: was removed'],
  ['a removed static method', 'static fromName', 'static named', 'Database.fromName: was removed'],
  ['a removed member of a constant', '{ tls:', '{ ssl:', 'rules.tls: was removed'],
  ['a protected member', 'readonly host', 'protected readonly host', 'Database.host: is now protected'],
  ['a read-only member', '  label:', '  readonly label:', 'Database.label: is now read-only'],
  ['a protected constructor', '  constructor', '  protected constructor', 'new Database(): can no longer be called'],
  ['an abstract class', 'export class', 'export abstract class', 'new Database(): can no longer be called'],
  ['another base class', 'extends Base', 'extends Other', 'Database: no longer extends Base'],
  ['a required parameter', 'extra?', 'extra', 'new Database(extra): is now required'],
  ['a new parameter', 'role: string', 'role: string, at: 1', 'Database.connect(at): is new, and required'],
  ['a removed parameter', ', extra?: boolean', '', 'new Database(extra): was removed'],
  ['a result that may be absent', 'lag: number', 'lag?: number', 'Report.lag: may now be absent'],
  [
    'a wider result',
    '(): boolean',
    '(): boolean | null',
    'rules.tls(): the type changed from boolean to boolean | null',
  ],
  ['less for a callback', 'at: number', 'at?: number', 'Props.onEvent(event).at: may now be absent'],
  ['a tighter constraint', 'T extends object', 'T extends Report', 'watch<T>: the type changed from object to Report'],
  [
    'a changed alternative',
    'readonly afterMs',
    'readonly after',
    'Database.connect().afterMs: was removed',
    'Outcome.afterMs: was removed',
  ],
  ['a changed computed type', "? K['spec'] : never", '? K : never', expect.stringMatching(/^SpecOf: the type changed/)],

  ['a new export', 'export const rules', 'export const more = 1, rules'],
  ['a new optional prop', 'size: string;', 'size: string; zone?: string;'],
  ['a prop that is now optional', 'storage: Storage', 'storage?: Storage'],
  ['a wider prop', 'size: string', 'size: string | number'],
  ['a new enum value', "'fast' | 'slow'", "'fast' | 'slow' | 'cold'"],
  ['any text for an enum', "'fast' | 'slow'", 'string'],
  ['a new value of a result', "'Up' | 'Down'", "'Up' | 'Down' | 'Paused'"],
  ['a new member of a result', 'lag: number', 'lag: number; term: number'],
  ['a new method', '  connect(', '  close(): void {} connect('],
  ['a new optional parameter', 'role: string', 'role: string, at?: number'],
  ['a renamed parameter', 'id: string', 'name: string'],
  ['more for a callback', 'at: number }', 'at: number; by: string }, more: number'],
  ['a renamed type that is not exported', 'Storage', 'Volume'],
  ['a private member', 'private secret = 1', ''],
  ['an internal member', 'readonly wiring = 1', "readonly wiring = ''"],
];

const file = (name: string | number): string => path.join(__dirname, `${name}.ts`);
const files = new Map([
  [file('library.d'), 'export declare class Base { base: 1 }\nexport declare class Other { other: 1 }'],
  [file('before'), SOURCE],
  ...CASES.map(([, old, now], index) => [file(index), SOURCE.replaceAll(old, now)] as const),
]);

let program: ts.Program;
beforeAll(() => {
  const options: ts.CompilerOptions = { strict: true, lib: ['lib.es5.d.ts'], types: [], noEmit: true };
  const host = ts.createCompilerHost(options);
  host.fileExists = (name) => files.has(name) || ts.sys.fileExists(name);
  host.readFile = (name) => files.get(name) ?? ts.sys.readFile(name);
  program = ts.createProgram([...files.keys()], options, host);
}, 60_000);

const readTestExports = (name: string | number) => readExports(program, { it: file(name) });

test.each(CASES.map(([name, old, , ...breaks], index) => ({ name, old, breaks, index })))(
  '$name',
  ({ old, breaks, index }) => {
    expect(SOURCE).toContain(old);
    expect(program.getSyntacticDiagnostics(program.getSourceFile(file(index)))).toEqual([]);
    expect(compareExports(readTestExports('before'), readTestExports(index))).toEqual(breaks);
  },
);

test('a removed entry point', () => {
  expect(compareExports(readTestExports('before'), { entries: {}, shapes: {} })).toEqual([
    'it: the entry point was removed',
  ]);
});
