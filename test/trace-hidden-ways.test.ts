import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentClient, scriptedAgent, taskRequest } from '../src/cli/demo/scripted-agent.ts';
import { callTool, scriptedTools, toolClient } from '../src/cli/demo/scripted-tools.ts';
import { agentUrl, serverUrl } from '../src/client/index.ts';
import { FILESYSTEM_SERVER, latch, TestProject } from './support/project.ts';

// Ways that leave no record of their own: a stream's events, a server's inside, and the files in a folder.
const project = new TestProject();
const parties = {};
const gates = { page: latch(), end: latch() };
const said = ({ kind, actor, target }) => `${actor} ${kind} ${target}`;

async function call(fetch, id, args = {}) {
  const [server, tool] = id.split('.');
  return callTool(await toolClient(serverUrl(server), fetch), tool, args);
}

async function open() {
  const { id } = await parties.alice.openSession('work');
  return { id, fetch: parties.lead.session(id).fetch };
}

async function influencedBy(target, session) {
  const records = await project.json('audit', 'log', '--session', session.id);
  const { position } = records.find((each) => each.kind === 'call' && each.target === target);
  return (await project.json('trace', String(position))).influenced;
}

beforeAll(async () => {
  project.write('site/old/a.md', 'a');
  project.write('site/other.md', 'other');
  const tool = { takes: [], run: () => 'text' };
  const names = ['page', 'before', 'after', 'save', 'load'];
  const tools = await project.host(() =>
    scriptedTools(Object.fromEntries(names.map((name) => [name, tool]))),
  );
  const low = 'trust: low, tier: public, minCallerTrust: low';
  const policy = (scout) => `version: 1
principals: { alice: { opens: [work] } }
agents:
  lead: { trust: low, memory: session, calls: [scout], uses: [web.*, notes.*, files.*] }
  scout: { trust: low, memory: session, a2a: "${scout}", uses: [web.page] }
servers:
  web: { url: "${tools.url}", ${low}, operations: { page: read, before: read, after: read } }
  notes: { url: "${tools.url}", ${low}, operations: { save: write, load: read } }
  files: { command: ["${FILESYSTEM_SERVER}", site], preset: filesystem, ${low} }
intents:
  work: { input: { trust: low, tier: public }, lead: lead, agents: [scout], uses: [web.*, notes.*, files.*] }
`;
  await project.init(policy('http://127.0.0.1:1'));
  for (const name of ['alice', 'lead', 'scout']) parties[name] = await project.connect(name);
  async function* scout() {
    yield 'first';
    await gates.page.opened;
    yield `second ${await call(parties.scout.fetch, 'web.page')}`;
    await gates.end.opened;
  }
  const { url } = await project.host((at) => parties.scout.guard(scriptedAgent('scout', at, scout)));
  project.write('firebreak.yaml', policy(url));
  await project.pinAndServe();
});
afterAll(() => project.close());

test('what a reader does in mid-stream is followed from when the page could have reached it', async () => {
  const session = await open();
  const client = await agentClient(agentUrl('scout'), session.fetch);
  for await (const event of client.sendMessageStream(taskRequest('Look.'))) {
    const text = JSON.stringify(event);
    if (text.includes('"first"')) await call(session.fetch, 'web.before').then(gates.page.open);
    if (text.includes('"second ')) await call(session.fetch, 'web.after').then(gates.end.open);
  }
  const influenced = (await influencedBy('web.page', session)).map(said);
  expect(influenced).toContain('lead call web.after');
  expect(influenced).not.toContain('lead call web.before');
});

test('what is saved on a server is followed to those who read from it later', async () => {
  const [early, writer, late] = [await open(), await open(), await open()];
  await call(early.fetch, 'notes.load');
  await call(writer.fetch, 'notes.save');
  await call(late.fetch, 'notes.load');
  await call(late.fetch, 'web.after');
  const influenced = await influencedBy('notes.save', writer);
  expect(influenced.filter(({ session }) => session === late.id).map(said)).toContain('lead call web.after');
  expect(influenced.filter(({ session }) => session === early.id)).toEqual([]);
});

test('a file that no call named is traced to the change of its folder, and on to its readers', async () => {
  const [mover, reader, bystander] = [await open(), await open(), await open()];
  await call(mover.fetch, 'files.move_file', { source: 'old', destination: 'new' });
  await call(reader.fetch, 'files.read_text_file', { path: 'new/a.md' });
  await call(bystander.fetch, 'files.read_text_file', { path: 'other.md' });
  const { origin, influenced } = await project.json('trace', 'site/new/a.md');
  expect(said(origin)).toBe('lead call files.move_file');
  expect([...new Set(influenced.map(({ session }) => session))]).toEqual([mover.id, reader.id]);
});
