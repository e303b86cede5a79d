import { Project } from '../gateway/project.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { requirePolicy } from '../rules/policy/read.ts';
import type { CommonOptions } from './options.ts';

/** The policy without its lock file, for commands that must work before `pin`, or when the pins are out of date. */
export async function loadPolicy(options: CommonOptions): Promise<{ project: Project; policy: Policy }> {
  const project = new Project(options.policy);
  const { text } = await project.readSource();
  return { project, policy: requirePolicy({ text }, project.host()) };
}
