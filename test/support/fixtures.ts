import { join } from 'node:path';
import { scriptedTools } from '../../src/cli/demo/scripted-tools.ts';
import { REPOSITORY, type TestProject } from './project.ts';

export const FIXTURES = join(REPOSITORY, 'test/fixtures');

export async function hostFixtureTools(project: TestProject) {
  const says = (text) => ({ takes: [], run: () => text });
  const tools = { page: says('A page.'), plan: says('The plan.'), release: says('Released.') };
  project.env.TOOLS_URL = (await project.host(() => scriptedTools(tools))).url;
}
