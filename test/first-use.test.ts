import { readFileSync } from 'node:fs';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { scriptedAgent } from '../src/cli/demo/scripted-agent.ts';
import { TlsFiles } from '../src/transport/tls.ts';
import { answeringClient } from './mcp/support.ts';
import { CLI, FILESYSTEM_SERVER, freeAddress, REPOSITORY, TestProject } from './support/project.ts';

test('under a drafted policy, nothing passes to or from an unknown server without an approval', async () => {
  const project = new TestProject();
  onTestFinished(() => project.close());
  project.write('app/.env', 'PASSWORD=hunter2');
  const unknown = { command: `${REPOSITORY}node_modules/.bin/mcp-server-everything`, args: ['stdio'] };
  const files = { command: FILESYSTEM_SERVER, args: ['app'] };
  project.write('mcp.json', JSON.stringify({ mcpServers: { files, crm: unknown, forum: unknown } }));
  await project.json('init', '--from', 'mcp.json');
  await project.pinAndServe();
  const args = [CLI, 'mcp', '--as', 'coder', '--intent', 'work'];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd: project.folder,
    env: project.env,
  });
  const client = await answeringClient(project, transport);
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;

  for (const message of ['one', 'two']) expect(await call('crm__echo', { message })).toBe(`Echo: ${message}`);
  expect(await call('forum__echo', { message: 'two' })).toContain('firebreak approve');
  const message = await call('files__read_text_file', { path: project.path('app/.env') });
  expect(message).toBe('PASSWORD=hunter2');
  const [, id] = /firebreak approve (\S+?)`/.exec(await call('crm__echo', { message }));
  await project.json('approve', id, '--yes');
  expect(await call('crm__echo', { message })).toBe('Echo: PASSWORD=hunter2');
});

describe('with two agents', () => {
  const project = new TestProject();
  afterAll(() => project.close());
  beforeAll(async () => {
    const { url } = await project.host((at) => scriptedAgent('other', at, async () => 'done'));
    await project.init(`
version: 1
principals:
  me: { opens: [alone] }
agents:
  lead: { trust: low, calls: [other] }
  other: { trust: low, a2a: "${await freeAddress()}" }
intents:
  alone: { input: { trust: high, tier: public }, lead: lead }
`);
    const pinned = project.json('pin', '--yes');
    await project.start('sidecar', '--as', 'other', '--forward', url);
    expect((await pinned).changes, '`pin` waits for a sidecar that is starting').toHaveLength(1);
    await project.start('serve');
  });

  test('a card that only the intent hides is refused in its name, and `--refused` finds that', async () => {
    const { id } = await project.json('session', 'open', 'alone');
    const { url } = await project.start('sidecar', '--as', 'lead', '--session', id);
    expect((await fetch(`${url}/a2a/other/.well-known/agent-card.json`)).status).toBe(403);
    await project.json('session', 'list');
    for (const more of [
      [],
      ['--last', '1'],
      ['--last', '5'],
      ['--store', `${project.home}/store.sqlite`, '--last', '5'],
    ]) {
      const refusals = await project.json('audit', 'log', '--refused', ...more);
      expect(refusals.map(({ code }) => code)).toEqual(['intent_denied']);
    }
    const all = await project.json('audit', 'log');
    expect((await project.json('audit', 'log', '--last', '3')).slice(0, 2)).toEqual(all.slice(-2));
  });

  test('a checkpoint is known in any order of its fields, and UTF-16 is named as the cause', async () => {
    const { note, chain } = await project.json('audit', 'checkpoint');
    project.write('sorted.json', JSON.stringify({ chain, note }, undefined, 2));
    expect(await project.json('audit', 'verify', 'sorted.json', '--checkpoint', 'sorted.json')).toEqual({
      ok: true,
    });
    await project.json('audit', 'export', 'case.jsonl');
    project.write(
      'wide.jsonl',
      Buffer.from(`\uFEFF${readFileSync(project.path('case.jsonl'), 'utf8')}`, 'utf16le'),
    );
    expect((await project.run('audit', 'verify', 'wide.jsonl')).stderr).toContain('not UTF-8');
  });

  test('a misplaced option and a file that is not PEM are named', async () => {
    const { code, stderr } = await project.run('--json', 'session', 'list');
    expect([code, stderr]).toEqual([2, "error: Put --json after the command's name.\n"]);
    project.write('ca.der', Buffer.from([0x30, 0x82]));
    expect(() => new TlsFiles({ ca: project.path('ca.der') })).toThrow('ca.der holds no certificate');
  });
});
