import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { callTool, toolClient } from '../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../src/client/index.ts';
import { FIXTURES, hostFixtureTools } from './support/fixtures.ts';
import { TestProject } from './support/project.ts';

test.each(readdirSync(FIXTURES))(
  'the store, keys, lock file and bundle of %s open whole',
  async (version) => {
    const project = new TestProject();
    onTestFinished(() => project.close());
    cpSync(join(FIXTURES, version), project.folder, { recursive: true });
    for (const name of ['keys', 'store.sqlite'])
      cpSync(project.path(name), join(project.home, name), { recursive: true });
    const { session, reference, action } = JSON.parse(readFileSync(project.path('ids.json'), 'utf8'));
    const { rootKey } = JSON.parse(readFileSync(project.path('keys/parties/alice/identity.json'), 'utf8'));
    await hostFixtureTools(project);
    expect((await project.json('audit', 'verify', 'bundle.jsonl', `--root=${rootKey}`)).ok).toBe(true);

    await project.start('serve');
    expect((await project.json('labels', 'show', 'reader'))[0].trust).toBe('low');
    expect((await project.json('read', reference, '--session', session)).text).toBe('The plan.');
    expect((await project.json('pause', '--agent', 'other')).stops.agents.other.until).toBeUndefined();
    const reader = (await project.connect('reader')).session(session);
    expect((await reader.receipt(action)).claims.target).toBe('ops.release');
    const client = await toolClient(serverUrl('ops'), reader.fetch);
    expect(await callTool(client, 'release')).toBe('Released.');
    expect(await callTool(client, 'release')).toContain('trust_too_low');
    expect((await project.json('audit', 'verify')).ok).toBe(true);
  },
);
