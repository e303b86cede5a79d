import { Command } from 'commander';
import { VERSION } from '../wire/version.ts';
import { addControlCommands } from './usage/control.ts';
import { addProveCommands } from './usage/prove.ts';
import { addRunCommands } from './usage/run.ts';
import { addSetUpCommands } from './usage/set-up.ts';
import { addUnderstandCommands } from './usage/understand.ts';

/** `usage/` has the names, flags and help of all commands. Each one's code is loaded only when it runs. */
export const program = new Command('firebreak')
  .description('A zero-trust gateway for teams of AI agents.')
  .version(VERSION)
  .exitOverride();

addSetUpCommands(program.commandsGroup('Set up:'));
addRunCommands(program.commandsGroup('Run:'));
addControlCommands(program.commandsGroup('Control:'));
addProveCommands(program.commandsGroup('Prove:'));
addUnderstandCommands(program.commandsGroup('Understand:'));
