import type { Argument, Command, Option } from 'commander';
import type { FieldSchema } from '../../lib/api/schema/openapi';

/** A command as a schema whose fields are its flags, its arguments by position, and its subcommands. */
export function buildCommandSchema(command: Command): FieldSchema {
  const flags = command.options.flatMap((option) =>
    [option.long, option.short].flatMap((name) => (name ? [[name, buildOptionSchema(option)] as const] : [])),
  );
  const positions = command.registeredArguments.map((each, index) => [`<argument ${index + 1}>`, each] as const);
  const subcommands = command.commands.flatMap((each) =>
    [each.name(), ...each.aliases()].map((name) => [name, buildCommandSchema(each)] as const),
  );
  const required = [
    ...command.options.filter(({ mandatory }) => mandatory).map(({ long, flags }) => long ?? flags),
    ...positions.filter(([, argument]) => argument.required).map(([name]) => name),
  ];
  return {
    ...(required.length > 0 && { required }),
    properties: Object.fromEntries([
      ...flags,
      ...positions.map(([name, argument]) => [name, buildValueSchema(argument)] as const),
      ...subcommands,
    ]),
  };
}

function buildOptionSchema(option: Option): FieldSchema {
  return {
    type: option.required ? 'value' : option.optional ? 'optional value' : 'switch',
    ...buildValueSchema(option),
  };
}

function buildValueSchema({ argChoices, defaultValue, variadic }: Argument | Option): FieldSchema {
  return {
    ...(!variadic && { maxItems: 1 }),
    ...(argChoices && { enum: argChoices }),
    ...(defaultValue !== undefined && { default: defaultValue as unknown }),
  };
}
