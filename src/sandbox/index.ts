export type { ApprovalReason, NeedsApproval } from './approval.ts';
export { type CommandVerdict, checkCommand, type ProgramEntry, type ProgramTable } from './check-command.ts';
export { type ParsedCommand, parseCommandLine } from './command-line.ts';
export { type Installed, startInstalled } from './installed.ts';
export { checkSandbox, type RunOptions, type RunResult, runConfined } from './run.ts';
export { startConfined } from './start.ts';
export type { ConfinedProcess, Confinement, Exit, StopCause } from './types.ts';
