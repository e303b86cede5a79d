#!/usr/bin/env node

const [command, ...args] = process.argv.slice(2);
// The hook runs before each of a coding agent's steps, so it loads nothing that it can do without.
if (command === 'hook' && !args.some((each) => each === '--help' || each === '-h')) {
  await (await import('./commands/hook.ts')).hook(args);
} else {
  await (await import('./execute.ts')).execute();
}
