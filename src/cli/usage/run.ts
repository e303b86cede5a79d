import { type Command, Option } from 'commander';
import { define, PARAM, port, storeOption, wholeNumber } from './common.ts';

function defineListening(program: Command, usage: string, description: string, example: string): Command {
  return define(program, usage, description, example)
    .option('--tls-cert <file>', 'listen with TLS; the files may be replaced while it runs')
    .option('--tls-key <file>', "that certificate's key")
    .option('--tls-client-ca <file>', 'let in only callers with a certificate from this authority')
    .option('--behind-proxy', 'a proxy ends TLS for it');
}

function defineSeated(program: Command, usage: string, description: string, example: string): Command {
  return define(program, usage, description, example)
    .option('--intent <name>', 'work in a session under this intent')
    .option('--session <id>', 'work in this session instead')
    .option('--principal <name>', 'who opens the session (default: the only principal)')
    .option(...PARAM);
}

const sessions = (): Promise<typeof import('../commands/session.ts')> => import('../commands/session.ts');

export function addRunCommands(program: Command): void {
  defineListening(program, 'serve', 'run the gateway', 'serve --port 7400')
    .option('--port <number>', 'the port (default: any free one)', port)
    .option('--host <address>', 'the address to listen at (default: 127.0.0.1)')
    .option('--public-url <url>', 'where others reach it')
    .option('--access-team <url>', 'let in only what came through this Cloudflare Access team')
    .option('--access-audience <tag>', "that Access application's AUD tag")
    .addOption(
      new Option('--log <level>', 'what to log; `trace` adds all that servers print')
        .choices(['silent', 'error', 'info', 'debug', 'trace'])
        .default('info'),
    )
    .addOption(storeOption('a path or postgres://… (default: SQLite in the home folder)'))
    .addOption(
      new Option('--nats <url>', 'also serve the mesh over these NATS servers').env('FIREBREAK_NATS'),
    )
    .action(async (options) => (await import('../commands/serve.ts')).serve(options));

  define(
    program,
    'nats-users <names...>',
    "print a NATS server's users and their permissions",
    'nats-users courier',
  ).action(async (names, options) => (await import('../commands/nats-users.ts')).natsUsers(names, options));

  define(
    program,
    'move-store',
    'move a SQLite store to PostgreSQL',
    'move-store --to postgres://db/firebreak',
  )
    .requiredOption('--to <url>', 'an empty PostgreSQL database')
    .option('--from <path>', 'the SQLite store (default: the one in the home folder)')
    .action(async (options) => (await import('../commands/move-store.ts')).moveStore(options));

  defineListening(
    program,
    'sidecar',
    'hold the key of an unchanged agent, and sign and verify for it',
    'sidecar --as writer --forward http://127.0.0.1:5102',
  )
    .option('--session <id>', "act as this session's lead")
    .option('--forward <url>', "listen at the agent's `a2a` address, and guard the agent at this one")
    .option('--listen <url>', 'with --forward: listen here instead, as a replica or a webhook receiver does')
    .option('--port <number>', "the port of the agent's way out (default: any free one)", port)
    .option('--wake <url>', "post each piece of the agent's mail here, behind its identity block")
    .action(async (options) => (await import('../commands/sidecar.ts')).sidecar(options));

  defineSeated(
    program,
    'mcp',
    "offer an agent's tools over stdio, for an MCP client's configuration",
    'mcp --as coder --intent work',
  )
    .option('--server <name>', 'only this server, with its names unchanged')
    .option('--mesh', "the mesh's tools, in place of the servers'")
    .action(async (options) => (await import('../commands/mcp.ts')).mcp(options));

  // main.ts starts this one itself, without loading this file.
  defineSeated(
    program,
    'hook',
    "judge one of Claude Code's own tools, given as a hook's input",
    'hook --as coder --intent work',
  ).option('--server <name>', 'the server with `hook: claude-code` (default: claude)');

  defineSeated(
    program,
    'run <command...>',
    'start an agent in a sandbox, with its sidecar',
    'run --as writer -- node writer.js',
  )
    .addOption(
      new Option('--fresh <per>', 'start a new process for each session or task').choices([
        'session',
        'task',
      ]),
    )
    .option('--agent-port <number>', 'the port at which it listens inside, given to it as PORT', port, 8080)
    .action(async (command, options) => (await import('../commands/run.ts')).run(command, options));

  define(
    program,
    'send <intent> <text>',
    'open a session, give its lead a task and print the answer',
    'send digest "Sum up this week"',
  )
    .option(...PARAM)
    .action(async (intent, text, options) =>
      (await import('../commands/send.ts')).send(intent, text, options),
    );

  const session = program.command('session').description('open, list, show, extend and close sessions');

  define(
    session,
    'open <intent>',
    'open a session and print its id',
    'session open release --param commit=9fceb02',
  )
    .option(...PARAM)
    .action(async (intent, options) => (await sessions()).open(intent, options));

  define(session, 'list', 'list sessions', 'session list').action(async (options) =>
    (await sessions()).list(options),
  );

  define(session, 'show <id>', "show a session's budgets and grants", 'session show ID').action(
    async (id, options) => (await sessions()).show(id, options),
  );

  define(session, 'extend <id>', "set a session's caps anew", 'session extend ID --changes 200 --ttl 2h')
    .option('--depth <number>', 'levels of delegation', wholeNumber)
    .option('--fan-out <number>', 'peers for each agent', wholeNumber)
    .option('--changes <number>', 'writes and executes, in all', wholeNumber)
    .option('--messages <number>', 'messages, in all', wholeNumber)
    .option('--ttl <time>', 'how long it lasts from now')
    .action(async (id, options) => (await sessions()).extend(id, options));

  define(session, 'close <id>', 'end a session and all its grants', 'session close ID').action(
    async (id, options) => (await sessions()).close(id, options),
  );

  define(
    program,
    'backup <file>',
    'copy the SQLite store, while it is in use',
    'backup monday.sqlite',
  ).action(async (file, options) => (await import('../commands/backup.ts')).backup(file, options));

  define(
    program,
    'restore [file]',
    'put a backup in place, so that nothing spent since can be spent again',
    'restore monday.sqlite',
  )
    .option('--store <url>', 'a store that has been restored by its own tools')
    .action(async (file, options) => (await import('../commands/backup.ts')).restore(file, options));
}
