import { type Command, Option } from 'commander';
import { define } from './common.ts';

const assessing = (): Promise<typeof import('../commands/assess.ts')> => import('../commands/assess.ts');

export function addUnderstandCommands(program: Command): void {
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
    .action(async (agent, options) => (await import('../commands/blast.ts')).blast(agent, options));

  define(program, 'explain [id]', 'show why an action was refused, or what would happen to one', 'explain 42')
    .option('--session <id>', 'an imagined action: in this session')
    .option('--agent <name>', 'an imagined action: by this agent')
    .option('--target <name>', 'an imagined action: to this agent or server.tool')
    .option('--args <json>', 'an imagined action: with these arguments')
    .action(async (id, options) => (await import('../commands/explain.ts')).explain(id, options));

  define(
    program,
    'trace <id>',
    'show where a message, task or file came from, and all that it influenced',
    'trace site/index.md',
  ).action(async (id, options) => (await import('../commands/trace.ts')).trace(id, options));

  define(
    program,
    'recall <id>',
    'end the authority that an event has influenced, and list its effects',
    'recall 42',
  )
    .option('--yes', 'do it without asking')
    .action(async (id, options) => (await import('../commands/trace.ts')).recall(id, options));

  define(
    program,
    'learn [sessions...]',
    'draft the narrowest policy that covers what sessions did',
    'learn > draft.yaml',
  ).action(async (ids, options) => (await import('../commands/learn.ts')).learn(ids, options));

  define(program, 'doctor', 'look for ways around the gateway', 'doctor').action(async (options) =>
    (await import('../commands/doctor.ts')).doctor(options),
  );

  define(
    program,
    'sbom',
    'print agents, servers, tools, pins and keys as CycloneDX',
    'sbom > bom.json',
  ).action(async (options) => (await import('../commands/sbom.ts')).sbom(options));

  const assess = program.command('assess').description('have a tool rated before it is enabled');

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

  define(
    assess,
    'decide <tool> <decision>',
    'enable, mitigate, defer or deny',
    'assess decide mail.send deny',
  )
    .option('--note <text>', 'the mitigations, or the reason')
    .action(async (tool, decision, options) => (await assessing()).decide(tool, decision, options));

  define(program, 'console', 'watch and steer the mesh in a browser', 'console').action(async (options) =>
    (await import('../commands/console.ts')).openConsole(options),
  );
}
