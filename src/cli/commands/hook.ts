// Not by `import`, which would load each part of these modules that Node otherwise leaves for later.
const { readFileSync, writeSync } = process.getBuiltinModule('node:fs');
const { parseArgs } = process.getBuiltinModule('node:util');

/** The one exit code on which Claude Code blocks a tool. On any other failure it lets the tool run. */
const BLOCK = 2;
/** Claude Code lets the tool run, too, when a hook outlasts its `timeout`. */
const DEADLINE_MS = 55_000;
const TEXT = { type: 'string' } as const;

function block(reason: string): never {
  process.exitCode = BLOCK;
  try {
    writeSync(process.stderr.fd, `${reason}\n`);
  } finally {
    process.exit();
  }
}

/** It prints nothing for a tool that may run, so that the coding agent's own permission rules still apply. */
export async function hook(args: string[]): Promise<void> {
  const undecided = (why: string): never => block(`Firebreak could not decide, and so blocks this. ${why}`);
  process.on('uncaughtException', (error) => undecided(error.message));
  setTimeout(() => undecided('The gateway did not answer in time.'), DEADLINE_MS);

  const {
    param = [],
    server = 'claude',
    as = '',
    ...rest
  } = parseArgs({
    args,
    options: {
      as: TEXT,
      intent: TEXT,
      session: TEXT,
      principal: TEXT,
      policy: TEXT,
      gateway: TEXT,
      server: TEXT,
      param: { ...TEXT, multiple: true },
      json: { type: 'boolean' },
    },
  }).values;
  if (as === '') undecided('Say which agent this is with --as.');
  const seat = { ...rest, as, param: Object.fromEntries(param.map((each) => each.split(/=(.*)/s, 2))) };
  const question = { server, event: readFileSync(0, 'utf8') };
  const { askOverSocket } = await import('../coding/hook-socket.ts');
  const objection =
    (await askOverSocket(seat, question)) ??
    (await (await import('../coding/judge-hook.ts')).judgeHookAlone(seat, question));
  if (objection !== '') block(objection);
  process.exit(0);
}
