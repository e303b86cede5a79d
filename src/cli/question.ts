import { createInterface } from 'node:readline/promises';
import { type CommonOptions, EXIT } from './options.ts';

export function canAsk({ json }: CommonOptions): boolean {
  return !json && process.stdin.isTTY;
}

export async function question(prompt: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  terminal.on('SIGINT', () => process.exit(EXIT.refused));
  try {
    const said = (await terminal.question(prompt)).trim().toLowerCase();
    return said === 'yes' ? 'y' : said;
  } finally {
    terminal.close();
  }
}
