import { Command, Option } from 'commander';
import { buildCommandSchema } from '../../scripts/compatibility/commands';
import { compareSchemas } from '../../scripts/compatibility/compare-schemas';

const output = (flags = '-o, --output <format>', choices = ['text', 'json'], byDefault = 'text'): Option =>
  new Option(flags).choices(choices).default(byDefault);
const plan = (option = output(), argument = '[folders...]', name = 'plan'): Command =>
  new Command(name).argument(argument).addOption(option);
const long = (choices?: string[], byDefault?: string) => output(undefined, choices, byDefault);
const both = (problem: string): string[] => [`it plan --output: ${problem}`, `it plan -o: ${problem}`];

test.each<[string, Command, string[]]>([
  ['a renamed command', plan(undefined, undefined, 'diff'), ['it plan: was removed']],
  ['a renamed flag', plan(output('-o, --format <format>')), ['it plan --output: was removed']],
  ['a removed short flag', plan(output('--output <format>')), ['it plan -o: was removed']],
  ['a flag that takes no value', plan(output('-o, --output')), both('the type changed from value to switch')],
  ['a removed choice', plan(long(['text'])), both('the value json was removed')],
  ['a changed default', plan(long(undefined, 'json')), both('the default changed from text to json')],
  ['a new required flag', plan().requiredOption('--as <name>'), ['it plan --as: is new, and required']],
  ['a required argument', plan(undefined, '<folders...>'), ['it plan <argument 1>: is now required']],
  ['fewer arguments', plan(undefined, '[folder]'), ['it plan <argument 1>: the maxItems changed from none to 1']],
  ['a renamed command with an alias', plan(undefined, undefined, 'diff').alias('plan'), []],
  ['a new flag and a new choice', plan(long(['text', 'json', 'yaml'])).option('--strict'), []],
])('%s', (_, changed, breaks) => {
  const schemaWith = (command: Command) => buildCommandSchema(new Command().addCommand(command));
  expect(compareSchemas('it', schemaWith(plan()), schemaWith(changed), ' ')).toEqual(breaks);
});
