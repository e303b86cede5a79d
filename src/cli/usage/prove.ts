import { type Command, Option } from 'commander';
import { define, storeOption, wholeNumber } from './common.ts';

export function addProveCommands(program: Command): void {
  const audit = program.command('audit').description('read and verify the audit log');

  define(audit, 'log', 'print the audit records', 'audit log --session ID')
    .option('--session <id>', "only this session's")
    .option('--last <number>', 'only the last so many', wholeNumber)
    .option('--refused', 'only what was refused or withheld')
    .addOption(
      new Option('--store <url>', 'read this store directly, and not through a gateway').conflicts('facts'),
    )
    .option('--facts', 'add what each decision read, as far as you are cleared for it')
    .action(async (options) => (await import('../commands/audit.ts')).log(options));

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
      if (bundle === undefined) return (await import('../commands/audit.ts')).verify(options);
      return (await import('../commands/audit-bundle.ts')).verify(bundle, options);
    });

  define(audit, 'checkpoint', 'print the signed head of the log, to keep elsewhere', 'audit checkpoint')
    .option('--from <file>', 'add the proof that it extends this kept checkpoint')
    .option('--store <url>', 'read this store directly, and not through a gateway')
    .action(async (options) => (await import('../commands/audit.ts')).printCheckpoint(options));

  define(audit, 'export <file>', 'write records with their proofs', 'audit export case.jsonl --session ID')
    .option('--session <id>', "only this session's")
    .option('--since <time>', 'only from this time on')
    .option('--until <time>', 'only before this time')
    .option('--from <file>', 'add the proof that the log extends this kept checkpoint')
    .option('--store <url>', 'read this store directly, and not through a gateway')
    .action(async (file, options) =>
      (await import('../commands/audit-bundle.ts')).exportBundle(file, options),
    );

  define(
    audit,
    'receipts <session>',
    "list a session's receipts; with --json, as they are signed",
    'audit receipts ID --json',
  ).action(async (session, options) =>
    (await import('../commands/audit-receipts.ts')).receipts(session, options),
  );

  define(
    audit,
    'archive <file>',
    'move old records out of the store, into a bundle',
    'audit archive 2026.jsonl',
  )
    .option('--until <time>', 'only those before this time (default: 30 days ago)')
    .addOption(storeOption('the store, if it is not the default one'))
    .action(async (file, options) => (await import('../commands/audit-archive.ts')).archive(file, options));

  const keys = program.command('keys').description('list, replace and revoke keys');

  define(keys, 'list', "show the root's public key and each party's key", 'keys list').action(
    async (options) => (await import('../commands/keys.ts')).list(options),
  );

  define(keys, 'rotate <holder>', 'make a new working key', 'keys rotate writer')
    .option('--identity', 'make a new identity too, which needs the root key')
    .action(async (holder, options) => (await import('../commands/keys.ts')).rotate(holder, options));

  define(
    keys,
    'revoke <holder>',
    "revoke a holder's keys, their children and its grants",
    'keys revoke writer',
  )
    .option('--since <time>', 'when it was compromised')
    .option('--key <id>', 'this one of its keys in `keys list`, such as an enrolled one')
    .option('--replaced', 'its earlier identities, and not the present one')
    .action(async (holder, options) => (await import('../commands/keys.ts')).revoke(holder, options));

  define(
    keys,
    'enroll [agent]',
    'make a one-time token for an agent; or, with one, make a key here',
    'keys enroll writer',
  )
    .option('--expires <time>', 'how long the token is good', '1h')
    .option('--lifetime <time>', 'how long the enrolled key lasts', '90d')
    .addOption(new Option('--token <token>', 'the token to use').env('FIREBREAK_ENROLL_TOKEN'))
    .action(async (agent, options) => (await import('../commands/keys-enroll.ts')).enroll(agent, options));

  define(
    keys,
    'export <holder>',
    "print a holder's secret keys, for FIREBREAK_KEYS",
    'keys export writer',
  ).action(async (holder, options) =>
    (await import('../commands/keys-enroll.ts')).exportKeys(holder, options),
  );
}
