import { writeJson } from '../wire/json.ts';

/** Control characters, direction marks and invisible text: all that could hide or forge what a person reads. */
const UNPRINTABLE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

function escaped(character: string): string {
  return character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');
}

/** The escapes are JSON's, so JSON stays valid. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNPRINTABLE, escaped);
}

/** All output goes through these, so that no one's text can drive the terminal. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printError(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  print(writeJson(value));
}

/** Prints a command's result as JSON, or for a person. */
export function printResult<T>(
  { json }: { readonly json?: boolean },
  value: T,
  describe: (value: T) => string,
): void {
  if (json) printJson(value);
  else print(describe(value));
}

export function table(rows: readonly (readonly string[])[]): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const line = (row: readonly string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}

/** For a command that is printed to be pasted into a shell. */
export function quoted(word: string): string {
  return /^[\w@/.:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** For a long-running command: a fault that no caller is waiting to hear of. */
export function report(error: unknown): void {
  printError(error instanceof Error ? (error.stack ?? error.message) : String(error));
}

export function untilInterrupted(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    process.once('SIGINT', resolve).once('SIGTERM', resolve);
  });
}
