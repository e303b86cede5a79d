import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { Project } from '../../gateway/project.ts';
import { storeVariables } from '../../keys/variables.ts';
import { requirePolicy } from '../../rules/policy/read.ts';
import { readClientConfig } from '../coding/client-config.ts';
import { DRAFT, draftPolicy } from '../coding/draft-policy.ts';
import { MAIN } from '../coding/local-gateway.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { counted, printResult, quoted } from '../terminal.ts';
import { createKeys } from './init.ts';

/** Longer than the hook's own deadline, since Claude Code runs the tool if a hook is cut off. */
const HOOK_TIMEOUT_S = 90;

/** The client's file is only read. The person puts the printed entry in its place. */
export async function initFrom(from: string, options: CommonOptions): Promise<void> {
  const project = new Project(options.policy);
  const { policyPath, home } = project;
  if (existsSync(policyPath))
    throw new BadUse(`${policyPath} exists. Move it away, or name another file with --policy.`);
  const config = await readClientConfig(from);
  const isClaudeCode = basename(from) === '.mcp.json';
  const { text, servers, variables, notes } = draftPolicy(config, isClaudeCode);
  requirePolicy({ text }, project.host());
  await storeVariables(home.vault, variables);
  await writeFile(policyPath, text, { flag: 'wx' });
  const created = await createKeys(options);

  // By their full paths, since a desktop client has neither this folder nor this PATH.
  const seat = ['--policy', policyPath, '--as', DRAFT.agent, '--intent', DRAFT.intent];
  const env = process.env.FIREBREAK_HOME ? { FIREBREAK_HOME: home.folder } : undefined;
  const entry = {
    [config.section]: {
      firebreak: { type: 'stdio', command: process.execPath, args: [MAIN, 'mcp', ...seat], env },
    },
  };
  // Were Firebreak not there to be started, any other exit code would let the tool run.
  const line = `${[process.execPath, MAIN, 'hook', ...seat].map(quoted).join(' ')} || exit 2`;
  const run = [
    {
      hooks: [
        {
          type: 'command',
          command: env ? `FIREBREAK_HOME=${quoted(home.folder)} ${line}` : line,
          timeout: HOOK_TIMEOUT_S,
        },
      ],
    },
  ];
  const hooks = isClaudeCode
    ? { hooks: { SessionStart: run, PreToolUse: run, PostToolUse: run } }
    : undefined;

  const covered = hooks
    ? [counted(servers.length - 1, 'server'), "Claude Code's own tools"]
    : [counted(servers.length, 'server')];
  const moved = Object.keys(variables);
  printResult(
    options,
    { policy: policyPath, home: home.folder, created, servers, moved, notes, entry, hooks },
    () =>
      [
        `Wrote a policy for ${covered.join(' and ')} to ${policyPath}.`,
        ...(moved.length > 0
          ? [`Copied ${moved.join(', ')} to ${home.vault.place}, where only the gateway reads them.`]
          : []),
        ...notes.map((note) => `- ${note}`),
        `\nRun \`firebreak pin\`. Then replace the servers in ${from}, and the credentials with them, by this:\n`,
        JSON.stringify(entry, undefined, 2),
        ...(hooks
          ? [
              "\nTo cover Claude Code's own tools too, add this to .claude/settings.json:\n",
              JSON.stringify(hooks),
            ]
          : []),
      ].join('\n'),
  );
}
