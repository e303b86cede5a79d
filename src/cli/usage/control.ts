import type { Command } from 'commander';
import { define } from './common.ts';

function defineStop(program: Command, name: string, description: string, example: string): Command {
  return define(program, name, description, example)
    .option('--agent <name>', 'only this agent')
    .option('--session <id>', 'only this session');
}

const stops = (): Promise<typeof import('../commands/stops.ts')> => import('../commands/stops.ts');

const approvals = (): Promise<typeof import('../commands/approvals.ts')> =>
  import('../commands/approvals.ts');

export function addControlCommands(program: Command): void {
  defineStop(
    program,
    'halt',
    'stop an agent, a session or the whole mesh until it is resumed',
    'halt --agent researcher',
  ).action(async (options) => (await stops()).stop(options));

  defineStop(program, 'pause', 'stop an agent, a session or the whole mesh for a while', 'pause --for 1h')
    .option('--for <time>', 'how long', '15m')
    .action(async (options) => (await stops()).stop(options));

  defineStop(program, 'resume', 'lift a halt or a pause', 'resume --agent researcher').action(
    async (options) => (await stops()).resume(options),
  );

  define(
    program,
    'unblock <task>',
    'let the handoff of a blocked task be judged again',
    'unblock TASK --session ID',
  )
    .requiredOption('--session <id>', "the task's session")
    .action(async (task, options) => (await stops()).unblock(task, options));

  define(program, 'approvals [id]', 'list the approvals that wait, or show one whole', 'approvals --watch')
    .option('--watch', 'show each as it comes, and ask')
    .option('--session <id>', 'all that stand in this session')
    .action(async (id, options) => (await approvals()).list(id, options));

  define(program, 'approve [id]', 'vouch for an action that waits; without an id, in advance', 'approve ID')
    .option('--scope', 'for all like it until the session ends')
    .option('--yes', 'without asking')
    .option('--session <id>', 'in advance: in this session')
    .option('--agent <name>', 'in advance: for this agent')
    .option('--target <name>', 'in advance: to this agent or server.tool')
    .option('--label <trust,tier,tags>', 'in advance: the worst label that it covers')
    .option('--args <json>', 'in advance: for one call with exactly these arguments')
    .option('--where <json>', 'in advance: for a scope of arguments, written as in `uses`')
    .action(async (id, options) =>
      id === undefined
        ? (await import('../commands/approve-in-advance.ts')).approveInAdvance(options)
        : (await approvals()).approve(id, options),
    );

  define(program, 'deny <id>', 'turn a request down, or take an approval back', 'deny ID').action(
    async (id, options) => (await approvals()).deny(id, options),
  );

  define(program, 'read <reference>', 'print what a reference stands for', 'read fb-ref:… --session ID')
    .requiredOption('--session <id>', 'the session that it is from')
    .action(async (reference, options) => (await import('../commands/read.ts')).read(reference, options));

  const labels = program.command('labels').description("show and reset agents' labels");

  define(labels, 'show [agent]', 'show what agents have been stained with', 'labels show --session ID')
    .option('--session <id>', 'as they stand in this session')
    .action(async (agent, options) => (await import('../commands/labels.ts')).show(agent, options));

  define(
    labels,
    'reset [agent]',
    "clear an agent's lasting label and end its grants; wipe its memory first",
    'labels reset tester',
  )
    .option('--agent <name>', 'the same as naming it')
    .action(async (agent, options) =>
      (await import('../commands/labels.ts')).reset(agent ?? options.agent, options),
    );
}
