import { type Command, Option } from 'commander';
import { addParam, define } from './common.ts';

export function addSetUpCommands(program: Command): void {
  program
    .command('demo')
    .description('watch a hostile agent at work, without and with the gateway')
    .option('--once', 'end after the last scene, and do not stay open')
    .option('--json', 'print JSON, and end')
    .option('--store <url>', 'play on PostgreSQL, in a schema that is removed afterwards')
    .addHelpText('after', '\nExample:\n  firebreak demo --once')
    .action(async (options) => (await import('../commands/demo.ts')).demo(options));

  define(
    program,
    'init',
    'write a starter policy if there is none, and create the keys that it lacks',
    'init',
  )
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
        ? (await import('../commands/init.ts')).init(options)
        : (await import('../commands/init-from.ts')).initFrom(options.from, options),
    );

  define(program, 'pin', 'review Agent Cards and tool descriptions, and record them in firebreak.lock', 'pin')
    .option('--yes', 'pin without asking')
    .action(async (options) => (await import('../commands/pin.ts')).pin(options));

  define(program, 'check', 'validate the policy against the lock file', 'check --against old.yaml')
    .option('--against <file>', "fail if the policy widens any agent's reach beyond this one")
    .option('--replay', 'decide the recorded history again under this policy, and list what would change')
    .action(async (options) => {
      if (options.replay) return (await import('../commands/check-replay.ts')).checkReplay(options);
      if (options.against)
        return (await import('../commands/check-against.ts')).checkAgainst(options.against, options);
      return (await import('../commands/check.ts')).check(options);
    });

  define(program, 'apply', 'load the changed policy and lock file into the running gateway', 'apply').action(
    async (options) => (await import('../commands/apply.ts')).apply(options),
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
    .action(async (folder, options) => (await import('../commands/deploy.ts')).deploy(folder, options));
}
