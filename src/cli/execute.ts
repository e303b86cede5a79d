import { CommanderError } from 'commander';
import { Refusal } from '../wire/refusal.ts';
import { BadUse, EXIT } from './options.ts';
import { program } from './program.ts';
import { printError, printJson, report } from './terminal.ts';

export async function execute(): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => process.exit());
  try {
    const early = /^--(policy|gateway|as|json)\b/.exec(process.argv[2] ?? '');
    if (early) throw new BadUse(`Put ${early[0]} after the command's name.`);
    await program.parseAsync();
  } catch (error) {
    process.exitCode = explain(error);
  }
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.badUse;
  if (error instanceof BadUse) {
    printError(`error: ${error.message}`);
    return EXIT.badUse;
  }
  if (error instanceof Refusal) {
    if (process.argv.includes('--json')) printJson({ refusal: error });
    else printError(error.message);
  } else if (error instanceof Error && 'syscall' in error) {
    // The system's own message names the file or port, and a stack would add nothing.
    printError(`error: ${error.message}`);
  } else {
    report(error);
  }
  return EXIT.refused;
}
