import { own } from '../wire/json.ts';
import { type NeedsApproval, needsApproval } from './approval.ts';
import { firstOperand, flagName, flagsIn, hasAttachedValue, isFlag, onlyAsksAbout } from './arguments.ts';
import { findHazard } from './hazards.ts';
import { type KnownProgram, knownProgram } from './known-programs.ts';

export type ProgramEntry = {
  /** Such as `status` or `pr view`. If they are given, a command must have one of them. */
  subcommands?: readonly string[];
  /**
   * No others are permitted. `--format` permits any value, and `--format=json` only that one.
   * `-l` may stand in a bundle such as `-la`; `-n=` may also have its value attached, as in `-n5`.
   */
  flags?: readonly string[];
};

export type ProgramTable = Readonly<Record<string, ProgramEntry>>;

/** `index` is a place in the argument list. An explanation quotes the table, and never the command. */
export type CommandVerdict =
  | { kind: 'allowed'; script?: { index: number; path: string } }
  | { kind: 'denied'; reason: 'program' | 'subcommand' | 'flag'; index: number; explanation: string }
  | NeedsApproval;

export function checkCommand(argv: readonly string[], programs: ProgramTable): CommandVerdict {
  const [program = '', ...given] = argv;
  const entry = own(programs, program);
  if (!entry) return denied('program', 0, Object.keys(programs));

  const known = knownProgram(program);
  const args = known.dashlessFlags ? withLeadingDash(given) : given;
  const hazard = findHazard(args, known);
  if (hazard) return needsApproval(hazard);

  const flagIndex = firstUnlistedFlag(args, entry.flags ?? [], known);
  if (flagIndex !== -1) return denied('flag', flagIndex + 1, entry.flags ?? []);

  const { index, certain } = firstOperand(args, known);
  const isGiven = (subcommand: string): boolean =>
    subcommand.split(' ').every((word, offset) => args[index + offset] === word);
  const operand = args[index];
  if (entry.subcommands && !onlyAsksAbout(args, known) && !(certain && entry.subcommands.some(isGiven))) {
    return denied('subcommand', index + 1, entry.subcommands);
  }

  if (!known.interpreter || operand === undefined) return { kind: 'allowed' };
  return { kind: 'allowed', script: { index: index + 1, path: operand } };
}

function withLeadingDash(args: readonly string[]): string[] {
  return args.map((argument, index) =>
    index === 0 && !argument.startsWith('-') ? `-${argument}` : argument,
  );
}

/** A value that looks like a flag is judged as one, since only the program knows which it is. */
function firstUnlistedFlag(args: readonly string[], listed: readonly string[], known: KnownProgram): number {
  const valueFlags = listed.filter((flag) => flag.endsWith('=')).map(flagName);
  const names = new Set([...listed, ...valueFlags]);
  let mayBeValue = false;
  for (const [index, argument] of args.entries()) {
    if (argument === '--' && !mayBeValue && !known.wordFlags) break;
    mayBeValue = isFlag(argument) && !hasAttachedValue(argument);
    if (!isFlag(argument) || names.has(argument)) continue;
    if (!flagsIn(argument, known, valueFlags).every((flag) => names.has(flag))) return index;
  }
  return -1;
}

function denied(
  reason: 'program' | 'subcommand' | 'flag',
  index: number,
  permitted: readonly string[],
): CommandVerdict {
  const problem = {
    program: 'The policy does not list this program by this name.',
    subcommand: 'The arguments do not begin with a permitted subcommand.',
    flag: `Argument ${index} has a flag that the policy does not list.`,
  }[reason];
  const explanation = `${problem} Permitted: ${permitted.join(', ') || 'none'}.`;
  return { kind: 'denied', reason, index, explanation };
}
