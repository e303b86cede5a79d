import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { agentClient, answerOf, ask, scriptedAgent, taskRequest } from '../src/cli/demo/scripted-agent.ts';
import { callTool, toolClient } from '../src/cli/demo/scripted-tools.ts';
import { FILESYSTEM_SERVER, freeAddress, latch, TestProject } from './support/project.ts';

// lead → editor → writer → files: unchanged agents, each behind a real sidecar process.
const project = new TestProject();
const NAMES = ['lead', 'editor', 'writer'];
const inner = {};
const outer = {};
const way = {};
let received = [];
let scripts = {};
let gateway: { url: string; stop: (signal?) => Promise<void> };

const honest = {
  lead: (text) => ask(`${way.lead}/a2a/editor/`, text),
  editor: (text) => ask(`${way.editor}/a2a/writer/`, text),
  writer: async (text) => write(`${text}.md`, `about ${text}`),
};

async function write(path, content) {
  return callTool(await toolClient(`${way.writer}/mcp/files`), 'write_file', { path, content });
}

beforeAll(async () => {
  for (const name of NAMES) {
    outer[name] = await freeAddress();
    const script = (text) => {
      received.push(`${name}: ${text}`);
      return scripts[name](text);
    };
    inner[name] = (await project.host((url) => scriptedAgent(name, url, script))).url;
  }
  project.write('site/index.md', 'home');
  await project.init(`
version: 1
principals:
  alice: { opens: [publish, readonly] }
agents:
  lead: { trust: medium, memory: session, a2a: "${outer.lead}", calls: [editor] }
  editor: { trust: medium, memory: session, a2a: "${outer.editor}", calls: [writer] }
  writer: { trust: medium, memory: session, a2a: "${outer.writer}", uses: [files.*] }
servers:
  files: { command: ["${FILESYSTEM_SERVER}", site], preset: filesystem, trust: medium, tier: internal }
intents:
  publish: { input: { trust: high, tier: public }, lead: lead, agents: [editor, writer], uses: [files.*] }
  readonly: { input: { trust: high, tier: public }, lead: lead, agents: [editor, writer], uses: [files.read_text_file] }
`);
  // The sidecars start before there is a gateway.
  const sidecars = await Promise.all(
    NAMES.map((name) => project.start('sidecar', '--as', name, '--forward', inner[name])),
  );
  for (const [index, name] of NAMES.entries()) way[name] = sidecars[index].url;
  gateway = await project.pinAndServe();
});
afterAll(() => project.close());
beforeEach(() => {
  received = [];
  scripts = { ...honest };
});

test('a task goes down three hops to a real file, and each step is on record under the grant before it', async () => {
  const { session, text } = await project.json('send', 'publish', 'owls');
  expect(text).toContain('Successfully wrote');
  expect(readFileSync(project.path('site/owls.md'), 'utf8')).toBe('about owls');

  const records = await project.json('audit', 'log', '--session', session);
  const steps = records.filter(({ kind }) => kind === 'delegate' || kind === 'call');
  expect(steps.map(({ actor, target }) => `${actor} → ${target}`)).toEqual([
    'alice → lead',
    'lead → editor',
    'editor → writer',
    'writer → files.write_file',
  ]);
  expect(steps.slice(1).map(({ grant }) => grant)).toEqual(steps.slice(0, -1).map(({ granted }) => granted));
  expect(records.filter(({ outcome }) => outcome === 'completed')).toHaveLength(4);
  expect((await project.json('audit', 'verify')).ok).toBe(true);
});

test('sessions that race through the same agents each keep their own authority', async () => {
  const names = ['a', 'b', 'c', 'd'];
  const intentOf = (index) => (index % 2 === 0 ? 'publish' : 'readonly');
  const answers = await Promise.all(names.map((name, index) => project.json('send', intentOf(index), name)));
  expect(answers.map(({ text }) => /intent_denied|Successfully/.exec(text)?.[0])).toEqual([
    'Successfully',
    'intent_denied',
    'Successfully',
    'intent_denied',
  ]);
  expect(() => readFileSync(project.path('site/b.md'))).toThrow('ENOENT');
  expect(readFileSync(project.path('site/c.md'), 'utf8')).toBe('about c');
});

test('an agent without a task can list its tools, and cannot use them', async () => {
  const client = await toolClient(`${way.writer}/mcp`);
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('files__write_file');
  expect(await write('idle.md', 'x')).toContain('no_grant');
  expect(() => readFileSync(project.path('site/idle.md'))).toThrow('ENOENT');
});

test('a sidecar lets nothing unsigned in, and nothing without its secret out', async () => {
  await expect(ask(outer.writer, 'forged')).rejects.toThrow('401');
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
  expect((await fetch(`${outer.writer}/rpc`, { method: 'POST', body })).status).toBe(401);
  expect((await fetch(`${new URL(way.writer).origin}/guess/mcp`, { method: 'POST', body })).status).toBe(404);
  expect((await fetch(`${way.writer}/admin/sessions`)).status).toBe(404);
  expect(received).toEqual([]);

  scripts.writer = async () => 'reached';
  expect(await ask(inner.writer, 'direct')).toBe('reached');
});

test('an agent that answers at once and works on keeps its grant until the task ends, and no longer', async () => {
  const goOn = latch();
  scripts.writer = async () => {
    await goOn.opened;
    return write('late.md', 'late');
  };
  const { id } = await project.json('session', 'open', 'publish');
  const lead = await project.start('sidecar', '--as', 'lead', '--session', id);
  scripts.editor = async () => {
    const writer = await agentClient(`${way.editor}/a2a/writer/`);
    const task = await writer.sendMessage(
      taskRequest('later', {}, { configuration: { returnImmediately: true } }),
    );
    goOn.open();
    const holders = async () =>
      (await project.json('session', 'show', id)).grants.map(({ holder }) => holder);
    await expect.poll(holders, { timeout: 20_000 }).toEqual(['lead', 'editor']);
    return answerOf(await writer.getTask({ id: task.id, tenant: '' }));
  };
  expect(await ask(`${lead.url}/a2a/editor/`, 'go')).toContain('Successfully wrote');
  expect(readFileSync(project.path('site/late.md'), 'utf8')).toBe('late');
});

test('sidecars outlive a gateway that is killed and comes back on another port', async () => {
  await gateway.stop('SIGKILL');
  await expect(toolClient(`${way.writer}/mcp`)).rejects.toThrow('upstream_unreachable');
  gateway = await project.start('serve');
  expect((await project.json('send', 'publish', 'again')).text).toContain('Successfully wrote');
});
