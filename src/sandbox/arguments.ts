import type { KnownProgram } from './known-programs.ts';

export function isFlag(argument: string): boolean {
  return argument.startsWith('-') && argument !== '-' && argument !== '--';
}

/** `--format` for `--format=json`. */
export function flagName(flag: string): string {
  return flag.split('=', 1)[0] ?? flag;
}

export function hasAttachedValue(flag: string): boolean {
  return flag.startsWith('--') && flag.includes('=');
}

/** The flags that one argument sets. A bundle ends with its first flag that takes a value. */
export function flagsIn(flag: string, known: KnownProgram, valueFlags = known.valueFlags): string[] {
  if (flag.startsWith('--') || known.wordFlags) return [flagName(flag)];
  const bundle = [...flag.slice(1)].map((letter) => `-${letter}`);
  const last = bundle.findIndex((name) => valueFlags?.includes(name));
  return last === -1 ? bundle : bundle.slice(0, last + 1);
}

/**
 * Where the subcommand or script stands; past the end if there is none. It is not certain after a flag
 * that may or may not take the next argument: `git --unknown status push` could be a push.
 */
export function firstOperand(
  args: readonly string[],
  known: KnownProgram,
): { index: number; certain: boolean } {
  let certain = true;
  for (let index = 0; index < args.length; index += 1) {
    const argument = args[index] ?? '';
    if (argument === '--') return { index: index + 1, certain };
    if (!isFlag(argument)) return { index, certain };
    if (hasAttachedValue(argument)) continue;

    const flags = flagsIn(argument, known);
    if (known.valueFlags?.includes(flags.at(-1) ?? '')) {
      const valueIsNext = argument.startsWith('--') || flags.length === argument.length - 1;
      if (valueIsNext) index += 1;
      flags.pop();
    }
    certain &&= flags.every((flag) => known.switches?.includes(flag));
  }
  return { index: args.length, certain };
}

/** Asking a program for its version or its help needs no subcommand and no script. */
export function onlyAsksAbout(args: readonly string[], known: KnownProgram): boolean {
  return args.length === 1 && ['--version', '--help', known.versionFlag].includes(args[0]);
}
