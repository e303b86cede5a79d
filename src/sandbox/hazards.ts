import { posix } from 'node:path';
import type { ApprovalReason } from './approval.ts';
import { firstOperand, flagName, flagsIn, isFlag, onlyAsksAbout } from './arguments.ts';
import type { KnownProgram } from './known-programs.ts';

/** Why these arguments would make the program run something that the policy does not name. */
export function findHazard(args: readonly string[], known: KnownProgram): ApprovalReason | undefined {
  if (known.wrapper) return 'wrapper';
  if (onlyAsksAbout(args, known)) return undefined;

  const { index, certain } = firstOperand(args, known);
  const leading = args.slice(0, index);
  const rest = args.slice(index);
  const sets = (among: readonly string[], flags: readonly string[] = []): boolean =>
    among.some((argument) => setsAny(argument, flags, known));

  // The search goes on past `--`: `find` ignores it, and a flag may have taken it as its value.
  const programsOwn = known.interpreter && certain ? leading : args;
  if (sets(programsOwn, known.codeFlags)) return 'inline_code';
  if (sets(programsOwn, known.runFlags)) return 'runs_program';
  if (sets(certain ? leading : args, known.leadingRunFlags)) return 'runs_program';

  const mayRun = (words: readonly string[]): boolean =>
    (!certain || rest[0] === words[0]) && words.every((word) => rest.includes(word));
  if (known.runSubcommands?.some(mayRun)) return 'runs_program';
  for (const [subcommand, flags] of Object.entries(known.runFlagsOf ?? {})) {
    if (mayRun([subcommand]) && sets(rest, flags)) return 'runs_program';
  }

  if (known.harmlessCode && !(certain && known.harmlessCode.test(rest[0] ?? ''))) return 'inline_code';
  if (!known.interpreter) return undefined;
  if (!isScriptFile(rest[0])) return 'inline_code';
  return certain ? undefined : 'unclear_script';
}

function setsAny(argument: string, flags: readonly string[], known: KnownProgram): boolean {
  if (!isFlag(argument)) return false;
  return [flagName(argument), ...flagsIn(argument, known)].some((flag) => flags.includes(flag));
}

/** Not the input, not a shell's `+c`, and not a name such as `/proc/self/cmdline` for text of the caller's. */
function isScriptFile(operand: string | undefined): boolean {
  if (!operand || /^[-+]/.test(operand)) return false;
  return !/^(\/|(\.\.\/)+)(dev|proc)\//.test(posix.normalize(operand));
}
