import { Project } from '../gateway/project.ts';
import type { Host } from '../rules/policy/compile.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { type PolicySource, requirePolicy } from '../rules/policy/read.ts';
import { Refusal } from '../wire/refusal.ts';
import type { CommonOptions } from './options.ts';

/** The policy without its lock file, for commands that must work before `pin`, or when the pins are out of date. */
export async function loadPolicy(options: CommonOptions): Promise<{ project: Project; policy: Policy }> {
  const project = new Project(options.policy);
  const { text } = await project.readSource();
  return { project, policy: requirePolicy({ text }, project.host()) };
}

/** For commands whose answer would be too small, and so wrong, while a server's tools are not known. */
export async function loadPinnedPolicy(
  options: CommonOptions,
): Promise<{ project: Project; policy: Policy; source: PolicySource; host: Host }> {
  const project = new Project(options.policy);
  const [source, host] = [await project.readSource(), project.host()];
  const policy = requirePolicy(source, host);
  const unpinned = [...policy.servers.values()].find(({ tools }) => tools.size === 0);
  if (unpinned)
    throw new Refusal('unpinned', `No tool of ${unpinned.name} is pinned.`, 'Run `firebreak pin` first.');
  return { project, policy, source, host };
}
