import { Project } from '../../gateway/project.ts';
import { type Change, widenings } from '../../rules/blast/compare.ts';
import { requirePolicy } from '../../rules/policy/read.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { loadPinnedPolicy } from '../policy-file.ts';
import { counted, printResult } from '../terminal.ts';

const MOST_NAMED = 5;

export async function checkAgainst(oldPath: string, options: CommonOptions): Promise<void> {
  const { policy, source, host } = await loadPinnedPolicy(options);
  const old = await new Project(oldPath).readSource();
  // Its paths mean what they meant in the project, wherever the copy lies now.
  const base = requirePolicy({ text: old.text, lock: old.lock ?? source.lock }, { ...host, file: oldPath });
  const result = { wider: widenings(base, policy), narrower: widenings(policy, base) };
  printResult(options, { ok: result.wider.length === 0, ...result }, ({ wider, narrower }) =>
    [
      ...wider.map((change) => `+ ${describe(change)}`),
      ...narrower.map((change) => `- ${describe(change)}`),
      wider.length > 0
        ? `${host.file} is wider than ${oldPath}, in ${counted(wider.length, 'way')}.`
        : `${host.file} is ${narrower.length > 0 ? 'narrower than' : 'no wider than'} ${oldPath}.`,
    ].join('\n'),
  );
  if (result.wider.length > 0) process.exitCode = EXIT.refused;
}

function describe({ what, agents }: Change): string {
  if (agents.length === 0) return `${what}.`;
  const more = agents.length > MOST_NAMED ? ` or ${agents.length - MOST_NAMED} more` : '';
  return `${what}, if ${agents.slice(0, MOST_NAMED).join(' or ')}${more} is hostile.`;
}
