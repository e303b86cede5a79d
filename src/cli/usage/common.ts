import { type Command, InvalidArgumentError, Option } from 'commander';

export function define(parent: Command, usage: string, description: string, example: string): Command {
  return parent
    .command(usage)
    .description(description)
    .optionsGroup('Common options:')
    .option('--policy <file>', 'the policy (default: ./firebreak.yaml)')
    .option(
      '--gateway <url>',
      'the gateway, or several with commas (default: the one that runs for this project)',
    )
    .option('--as <name>', 'who to act as (default: FIREBREAK_AS, or the only principal)')
    .option('--json', 'print JSON')
    .optionsGroup('Options:')
    .addHelpText('after', `\nExample:\n  firebreak ${example}`);
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function port(text: string): number {
  if (wholeNumber(text) > 65535) throw new InvalidArgumentError('It must be a port, up to 65535.');
  return Number(text);
}

export function addParam(text: string, params: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  if (Object.hasOwn(params, name)) throw new InvalidArgumentError('It is given twice.');
  return { ...params, [name]: value };
}

export function storeOption(description: string): Option {
  return new Option('--store <url>', description).env('FIREBREAK_STORE');
}

export const PARAM = [
  '--param <name=value>',
  'a parameter of the intent; repeat for each',
  addParam,
] as const;
