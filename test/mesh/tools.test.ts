import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { TestProject } from '../support/project.ts';

/** Two unchanged agents, each behind a sidecar of its own, use every tool of the mesh. */

const POLICY = `
version: 1
principals:
  ops: { opens: [plan] }
agents:
  lead: { trust: high, memory: session, calls: [north], board: { reads: [notes/, handoffs/north/] } }
  north: { trust: high, memory: session, board: { writes: [notes/] } }
intents:
  plan: { input: { trust: high, tier: internal }, lead: lead, agents: [north] }
`;

const project = new TestProject();
let [lead, north] = [];

async function toolsOf(agent: string, ...flags: string[]) {
  const { url } = await project.start('sidecar', '--as', agent, ...flags);
  const client = new Client({ name: 'plain', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mesh`)));
  project.defer(() => client.close());
  return async (name, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text;
}

const field = (name: string, text: string) => text.match(new RegExp(`^${name}: (.*)$`, 'm'))[1];

beforeAll(async () => {
  await project.init(POLICY);
  await project.start('serve');
  const { id } = await project.json('session', 'open', 'plan');
  [lead, north] = await Promise.all([toolsOf('lead', '--session', id), toolsOf('north')]);
});
afterAll(() => project.close());

test('from a tender to its handoff, and a stop', async () => {
  const tender = await lead('announce', { body: 'roof', invited: ['north'], rule: 'lowest', forMs: 600_000 });
  const invitation = await north('receive_mail');
  expect(JSON.parse(field('tender', invitation))).toMatchObject({ id: tender, rule: 'lowest' });
  await north('bid', { owner: 'lead', tender, amount: 4 });
  await north('acknowledge_mail', { id: field('id', invitation) });
  const { task } = JSON.parse(await lead('award', { tender, body: 'yours' }));
  expect(field('id', await north('receive_mail', { waitMs: 1e9 }))).toBe(task);

  await north('write_entry', { key: 'notes/roof', value: 'wet' });
  const watching = lead('read_entry', { key: 'notes/roof', afterVersion: 1, waitMs: 1e9 });
  await north('write_entry', { key: 'notes/roof', value: 'dry', ifVersion: 1 });
  expect(await watching).toMatch(/sender: north.*\ndry\n.*version: 2$/s);
  for (const key of ['notes/roof', 'notes/none'])
    expect(await north('read_entry', { key })).toContain('agents.north.board.reads');

  await north('hand_off', { task, state: 'partial', content: 'half' });
  expect(await lead('accept_handoff', { task })).toContain('handoff_partial');
  expect(await lead('accept_handoff', { task, takesPartial: true })).toMatch(/half.*state: partial$/s);
  await north('hand_off', { task, state: 'complete', content: 'all' });
  expect(await lead('accept_handoff', { task })).toMatch(/\nall\n.*state: complete$/s);

  const history = await lead('mail_history', { with: 'north' });
  expect(history.match(/^(sender|state): .*/gm).join()).toBe(
    'sender: lead,state: acknowledged,sender: north,state: waiting,sender: lead,state: waiting',
  );

  await lead('stop', { agent: 'north' });
  expect(await north('write_entry', { key: 'notes/roof', value: 'late' })).toContain('halted');
});
