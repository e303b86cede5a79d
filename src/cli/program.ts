import { Command, InvalidArgumentError, Option } from 'commander';
import { VERSION } from '../wire/version.ts';

/** The names, flags and help of all commands. Each one's code is loaded only when it runs. */
export const program = new Command('firebreak')
  .description('A zero-trust gateway for teams of AI agents.')
  .version(VERSION)
  .exitOverride();

function define(parent: Command, usage: string, description: string, example: string): Command {
  return parent
    .command(usage)
    .description(description)
    .optionsGroup('Common options:')
    .option('--policy <file>', 'the policy (default: ./firebreak.yaml)')
    .option(
      '--gateway <url>',
      'the gateway, or several with commas (default: the one that runs for this project)',
    )
    .option('--as <name>', 'who to act as (default: FIREBREAK_AS, or the only principal)')
    .option('--json', 'print JSON')
    .optionsGroup('Options:')
    .addHelpText('after', `\nExample:\n  firebreak ${example}`);
}

function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

function port(text: string): number {
  if (wholeNumber(text) > 65535) throw new InvalidArgumentError('It must be a port, up to 65535.');
  return Number(text);
}

function addParam(text: string, params: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  if (Object.hasOwn(params, name)) throw new InvalidArgumentError('It is given twice.');
  return { ...params, [name]: value };
}

function storeOption(description: string): Option {
  return new Option('--store <url>', description).env('FIREBREAK_STORE');
}

const PARAM = ['--param <name=value>', 'a parameter of the intent; repeat for each', addParam] as const;

program.commandsGroup('Set up:');

program
  .command('demo')
  .description('watch a hostile agent at work, without and with the gateway')
  .option('--once', 'end after the last scene, and do not stay open')
  .option('--json', 'print JSON, and end')
  .option('--store <url>', 'play on PostgreSQL, in a schema that is removed afterwards')
  .addHelpText('after', '\nExample:\n  firebreak demo --once')
  .action(async (options) => (await import('./commands/demo.ts')).demo(options));

define(program, 'init', 'write a starter policy if there is none, and create the keys that it lacks', 'init')
  .addOption(
    new Option('--starter <name>', 'begin from an example set-up').choices([
      'coding',
      'support',
      'release',
      'household',
      'handoffs',
    ]),
  )
  .addOption(
    new Option('--from <file>', "draft the policy from an MCP client's configuration").conflicts('starter'),
  )
  .action(async (options) =>
    options.from === undefined
      ? (await import('./commands/init.ts')).init(options)
      : (await import('./commands/init-from.ts')).initFrom(options.from, options),
  );

define(program, 'pin', 'review Agent Cards and tool descriptions, and record them in firebreak.lock', 'pin')
  .option('--yes', 'pin without asking')
  .action(async (options) => (await import('./commands/pin.ts')).pin(options));

define(program, 'check', 'validate the policy against the lock file', 'check --against old.yaml')
  .option('--against <file>', "fail if the policy widens any agent's reach beyond this one")
  .option('--replay', 'decide the recorded history again under this policy, and list what would change')
  .action(async (options) => {
    if (options.replay) return (await import('./commands/check-replay.ts')).checkReplay(options);
    if (options.against)
      return (await import('./commands/check-against.ts')).checkAgainst(options.against, options);
    return (await import('./commands/check.ts')).check(options);
  });

define(program, 'apply', 'load the changed policy and lock file into the running gateway', 'apply').action(
  async (options) => (await import('./commands/apply.ts')).apply(options),
);

define(
  program,
  'deploy <folder>',
  'write Kubernetes manifests that keep agents from going around the gateway',
  'deploy out --image firebreak:0.1.0 --agent writer=writer:1.4',
)
  .requiredOption('--image <image>', "Firebreak's image, for the sidecars")
  .requiredOption('--agent <name=image>', 'an agent and its image; repeat for each', addParam)
  .option('--namespace <name>', 'where the agents and the gateways run', 'firebreak')
  .option('--release <name>', "the gateways' Helm release", 'firebreak')
  .option('--vault <url>', 'keys are in HashiCorp Vault, and not in Secrets')
  .option('--no-cilium', 'plain network policies only, which cannot limit DNS or name hosts')
  .action(async (folder, options) => (await import('./commands/deploy.ts')).deploy(folder, options));

program.commandsGroup('Run:');

function defineListening(usage: string, description: string, example: string): Command {
  return define(program, usage, description, example)
    .option('--tls-cert <file>', 'listen with TLS; the files may be replaced while it runs')
    .option('--tls-key <file>', "that certificate's key")
    .option('--tls-client-ca <file>', 'let in only callers with a certificate from this authority')
    .option('--behind-proxy', 'a proxy ends TLS for it');
}

defineListening('serve', 'run the gateway', 'serve --port 7400')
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
  .addOption(new Option('--nats <url>', 'also serve the mesh over these NATS servers').env('FIREBREAK_NATS'))
  .action(async (options) => (await import('./commands/serve.ts')).serve(options));

define(
  program,
  'nats-users <names...>',
  "print a NATS server's users and their permissions",
  'nats-users courier',
).action(async (names, options) => (await import('./commands/nats-users.ts')).natsUsers(names, options));

define(program, 'move-store', 'move a SQLite store to PostgreSQL', 'move-store --to postgres://db/firebreak')
  .requiredOption('--to <url>', 'an empty PostgreSQL database')
  .option('--from <path>', 'the SQLite store (default: the one in the home folder)')
  .action(async (options) => (await import('./commands/move-store.ts')).moveStore(options));

defineListening(
  'sidecar',
  'hold the key of an unchanged agent, and sign and verify for it',
  'sidecar --as writer --forward http://127.0.0.1:5102',
)
  .option('--session <id>', "act as this session's lead")
  .option('--forward <url>', "listen at the agent's `a2a` address, and guard the agent at this one")
  .option('--listen <url>', 'with --forward: listen here instead, as a replica or a webhook receiver does')
  .option('--port <number>', "the port of the agent's way out (default: any free one)", port)
  .option('--wake <url>', "post each piece of the agent's mail here, behind its identity block")
  .action(async (options) => (await import('./commands/sidecar.ts')).sidecar(options));

function defineSeated(usage: string, description: string, example: string): Command {
  return define(program, usage, description, example)
    .option('--intent <name>', 'work in a session under this intent')
    .option('--session <id>', 'work in this session instead')
    .option('--principal <name>', 'who opens the session (default: the only principal)')
    .option(...PARAM);
}

defineSeated(
  'mcp',
  "offer an agent's tools over stdio, for an MCP client's configuration",
  'mcp --as coder --intent work',
)
  .option('--server <name>', 'only this server, with its names unchanged')
  .action(async (options) => (await import('./commands/mcp.ts')).mcp(options));

// main.ts starts this one itself, without loading this file.
defineSeated(
  'hook',
  "judge one of Claude Code's own tools, given as a hook's input",
  'hook --as coder --intent work',
).option('--server <name>', 'the server with `hook: claude-code` (default: claude)');

defineSeated(
  'run <command...>',
  'start an agent in a sandbox, with its sidecar',
  'run --as writer -- node writer.js',
)
  .addOption(
    new Option('--fresh <per>', 'start a new process for each session or task').choices(['session', 'task']),
  )
  .option('--agent-port <number>', 'the port at which it listens inside, given to it as PORT', port, 8080)
  .action(async (command, options) => (await import('./commands/run.ts')).run(command, options));

define(
  program,
  'send <intent> <text>',
  'open a session, give its lead a task and print the answer',
  'send digest "Sum up this week"',
)
  .option(...PARAM)
  .action(async (intent, text, options) => (await import('./commands/send.ts')).send(intent, text, options));

const session = program.command('session').description('open, list, show, extend and close sessions');
const sessions = (): Promise<typeof import('./commands/session.ts')> => import('./commands/session.ts');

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

define(program, 'backup <file>', 'copy the SQLite store, while it is in use', 'backup monday.sqlite').action(
  async (file, options) => (await import('./commands/backup.ts')).backup(file, options),
);

define(
  program,
  'restore [file]',
  'put a backup in place, so that nothing spent since can be spent again',
  'restore monday.sqlite',
)
  .option('--store <url>', 'a store that has been restored by its own tools')
  .action(async (file, options) => (await import('./commands/backup.ts')).restore(file, options));

program.commandsGroup('Control:');

function defineStop(name: string, description: string, example: string): Command {
  return define(program, name, description, example)
    .option('--agent <name>', 'only this agent')
    .option('--session <id>', 'only this session');
}
const stops = (): Promise<typeof import('./commands/stops.ts')> => import('./commands/stops.ts');

defineStop(
  'halt',
  'stop an agent, a session or the whole mesh until it is resumed',
  'halt --agent researcher',
).action(async (options) => (await stops()).stop(options));

defineStop('pause', 'stop an agent, a session or the whole mesh for a while', 'pause --for 1h')
  .option('--for <time>', 'how long', '15m')
  .action(async (options) => (await stops()).stop(options));

defineStop('resume', 'lift a halt or a pause', 'resume --agent researcher').action(async (options) =>
  (await stops()).resume(options),
);

define(
  program,
  'unblock <task>',
  'let the handoff of a blocked task be judged again',
  'unblock TASK --session ID',
)
  .requiredOption('--session <id>', "the task's session")
  .action(async (task, options) => (await stops()).unblock(task, options));

const approvals = (): Promise<typeof import('./commands/approvals.ts')> => import('./commands/approvals.ts');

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
      ? (await import('./commands/approve-in-advance.ts')).approveInAdvance(options)
      : (await approvals()).approve(id, options),
  );

define(program, 'deny <id>', 'turn a request down, or take an approval back', 'deny ID').action(
  async (id, options) => (await approvals()).deny(id, options),
);

define(program, 'read <reference>', 'print what a reference stands for', 'read fb-ref:… --session ID')
  .requiredOption('--session <id>', 'the session that it is from')
  .action(async (reference, options) => (await import('./commands/read.ts')).read(reference, options));

const labels = program.command('labels').description("show and reset agents' labels");

define(labels, 'show [agent]', 'show what agents have been stained with', 'labels show --session ID')
  .option('--session <id>', 'as they stand in this session')
  .action(async (agent, options) => (await import('./commands/labels.ts')).show(agent, options));

define(
  labels,
  'reset [agent]',
  "clear an agent's lasting label and end its grants; wipe its memory first",
  'labels reset tester',
)
  .option('--agent <name>', 'the same as naming it')
  .action(async (agent, options) =>
    (await import('./commands/labels.ts')).reset(agent ?? options.agent, options),
  );

program.commandsGroup('Prove:');

const audit = program.command('audit').description('read and verify the audit log');

define(audit, 'log', 'print the audit records', 'audit log --session ID')
  .option('--session <id>', "only this session's")
  .option('--last <number>', 'only the last so many', wholeNumber)
  .addOption(
    new Option('--store <url>', 'read this store directly, and not through a gateway').conflicts('facts'),
  )
  .option('--facts', 'add what each decision read, as far as you are cleared for it')
  .action(async (options) => (await import('./commands/audit.ts')).log(options));

define(
  audit,
  'verify [file]',
  'check the log, a bundle or a proven checkpoint against the root key',
  'audit verify',
)
  .option('--store <url>', 'read this store directly, and not through a gateway')
  .option('--checkpoint <file>', 'the log, bundle or proven checkpoint must extend this kept one')
  .option('--registry <file>', 'for a file: what `GET /keys` gave; its signers must not be revoked there')
  .option('--held-since <time>', 'with --registry: when you got the file, if before a compromise')
  .option('--root <key>', "for a file: the root's public key, if it is not this project's")
  .action(async (bundle, options, command) => {
    const misplaced = bundle === undefined ? (options.root ?? options.registry) : options.store;
    if (misplaced) command.error('--root and --registry are for a file; --store is for the log.');
    if (bundle === undefined) return (await import('./commands/audit.ts')).verify(options);
    return (await import('./commands/audit-bundle.ts')).verify(bundle, options);
  });

define(audit, 'checkpoint', 'print the signed head of the log, to keep elsewhere', 'audit checkpoint')
  .option('--from <file>', 'add the proof that it extends this kept checkpoint')
  .option('--store <url>', 'read this store directly, and not through a gateway')
  .action(async (options) => (await import('./commands/audit.ts')).printCheckpoint(options));

define(audit, 'export <file>', 'write records with their proofs', 'audit export case.jsonl --session ID')
  .option('--session <id>', "only this session's")
  .option('--since <time>', 'only from this time on')
  .option('--until <time>', 'only before this time')
  .option('--from <file>', 'add the proof that the log extends this kept checkpoint')
  .option('--store <url>', 'read this store directly, and not through a gateway')
  .action(async (file, options) => (await import('./commands/audit-bundle.ts')).exportBundle(file, options));

define(
  audit,
  'receipts <session>',
  "list a session's receipts; with --json, as they are signed",
  'audit receipts ID --json',
).action(async (session, options) =>
  (await import('./commands/audit-receipts.ts')).receipts(session, options),
);

define(
  audit,
  'archive <file>',
  'move old records out of the store, into a bundle',
  'audit archive 2026.jsonl',
)
  .option('--until <time>', 'only those before this time (default: 30 days ago)')
  .addOption(storeOption('the store, if it is not the default one'))
  .action(async (file, options) => (await import('./commands/audit-archive.ts')).archive(file, options));

const keys = program.command('keys').description('list, replace and revoke keys');

define(keys, 'list', "show the root's public key and each party's key", 'keys list').action(async (options) =>
  (await import('./commands/keys.ts')).list(options),
);

define(keys, 'rotate <holder>', 'make a new working key', 'keys rotate writer')
  .option('--identity', 'make a new identity too, which needs the root key')
  .action(async (holder, options) => (await import('./commands/keys.ts')).rotate(holder, options));

define(keys, 'revoke <holder>', "revoke a holder's keys, their children and its grants", 'keys revoke writer')
  .option('--since <time>', 'when it was compromised')
  .option('--key <id>', 'this one of its keys in `keys list`, such as an enrolled one')
  .option('--replaced', 'its earlier identities, and not the present one')
  .action(async (holder, options) => (await import('./commands/keys.ts')).revoke(holder, options));

define(
  keys,
  'enroll [agent]',
  'make a one-time token for an agent; or, with one, make a key here',
  'keys enroll writer',
)
  .option('--expires <time>', 'how long the token is good', '1h')
  .option('--lifetime <time>', 'how long the enrolled key lasts', '90d')
  .addOption(new Option('--token <token>', 'the token to use').env('FIREBREAK_ENROLL_TOKEN'))
  .action(async (agent, options) => (await import('./commands/keys-enroll.ts')).enroll(agent, options));

define(
  keys,
  'export <holder>',
  "print a holder's secret keys, for FIREBREAK_KEYS",
  'keys export writer',
).action(async (holder, options) => (await import('./commands/keys-enroll.ts')).exportKeys(holder, options));

program.commandsGroup('Understand:');

define(
  program,
  'blast [agent]',
  'show the most that an agent could do if it were hostile',
  'blast researcher',
)
  .addOption(
    new Option('--format <name>', 'how to print it')
      .choices(['text', 'json', 'mermaid', 'sarif'])
      .default('text'),
  )
  .action(async (agent, options) => (await import('./commands/blast.ts')).blast(agent, options));

define(program, 'explain [id]', 'show why an action was refused, or what would happen to one', 'explain 42')
  .option('--session <id>', 'an imagined action: in this session')
  .option('--agent <name>', 'an imagined action: by this agent')
  .option('--target <name>', 'an imagined action: to this agent or server.tool')
  .option('--args <json>', 'an imagined action: with these arguments')
  .action(async (id, options) => (await import('./commands/explain.ts')).explain(id, options));

define(
  program,
  'trace <id>',
  'show where a message, task or file came from, and all that it influenced',
  'trace site/index.md',
).action(async (id, options) => (await import('./commands/trace.ts')).trace(id, options));

define(
  program,
  'recall <id>',
  'end the authority that an event has influenced, and list its effects',
  'recall 42',
)
  .option('--yes', 'do it without asking')
  .action(async (id, options) => (await import('./commands/trace.ts')).recall(id, options));

define(
  program,
  'learn [sessions...]',
  'draft the narrowest policy that covers what sessions did',
  'learn > draft.yaml',
).action(async (ids, options) => (await import('./commands/learn.ts')).learn(ids, options));

define(program, 'doctor', 'look for ways around the gateway', 'doctor').action(async (options) =>
  (await import('./commands/doctor.ts')).doctor(options),
);

define(program, 'sbom', 'print agents, servers, tools, pins and keys as CycloneDX', 'sbom > bom.json').action(
  async (options) => (await import('./commands/sbom.ts')).sbom(options),
);

const assess = program.command('assess').description('have a tool rated before it is enabled');
const assessing = (): Promise<typeof import('./commands/assess.ts')> => import('./commands/assess.ts');

define(
  assess,
  'open <tool>',
  'hold a tool back, and begin a round of ratings',
  'assess open mail.send --by alice,auditor',
)
  .requiredOption('--by <names>', 'the agents and principals who rate it')
  .action(async (tool, options) => (await assessing()).open(tool, options));

define(
  assess,
  'rate <tool>',
  'sign a rating: each risk is none, low, medium, high or critical',
  'assess rate mail.send --as auditor --threat high --exposure high --blast low --mitigations medium --people low --recommend defer',
)
  .requiredOption('--threat <risk>', 'its threat surface')
  .requiredOption('--exposure <risk>', 'the data that it exposes')
  .requiredOption('--blast <risk>', 'its blast radius')
  .requiredOption('--mitigations <risk>', 'the risk that its mitigations leave')
  .requiredOption('--people <risk>', 'the risk to the people served')
  .requiredOption('--recommend <decision>', 'enable, mitigate, defer or deny')
  .action(async (tool, options) => (await assessing()).rate(tool, options));

define(
  assess,
  'show <tool>',
  'show where the ratings agree, once all are in',
  'assess show mail.send',
).action(async (tool, options) => (await assessing()).show(tool, options));

define(assess, 'decide <tool> <decision>', 'enable, mitigate, defer or deny', 'assess decide mail.send deny')
  .option('--note <text>', 'the mitigations, or the reason')
  .action(async (tool, decision, options) => (await assessing()).decide(tool, decision, options));

define(program, 'console', 'watch and steer the mesh in a browser', 'console').action(async (options) =>
  (await import('./commands/console.ts')).openConsole(options),
);
