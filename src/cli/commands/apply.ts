import { Project } from '../../gateway/project.ts';
import { requirePolicy } from '../../rules/policy/read.ts';
import { admin } from '../acting.ts';
import type { CommonOptions } from '../options.ts';
import { printResult } from '../terminal.ts';

export async function apply(options: CommonOptions): Promise<void> {
  const project = new Project(options.policy);
  const source = await project.readSource();
  // The gateway checks it too, but would name its own copy of the file in the message.
  requirePolicy(source, project.host());
  const applied = await admin<{ version: string }>(options, 'POST', '/admin/policy', source);
  printResult(options, applied, ({ version }) => `Policy ${version} is in force.`);
}
