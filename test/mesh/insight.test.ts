import { afterAll, beforeAll, expect, test } from 'vitest';
import { TestProject } from '../support/project.ts';

const project = new TestProject();
const WORK = { kind: 'work' } as const;
const parties = {};
const said = ({ actor, kind }) => `${actor} ${kind}`;
let [session, lead, scouting, filing, later, poisoned] = [];

/** The scout writes a note. The clerk reads it and a clean one, writes its own, and is then given more work. */
beforeAll(async () => {
  await project.init(`
version: 1
principals: { ops: { opens: [plan] } }
agents:
  lead: { trust: high, memory: session, calls: [scout, clerk], board: { reads: [notes/], writes: [notes/] } }
  scout: { trust: low, memory: session, board: { writes: [notes/] } }
  clerk: { trust: low, memory: session, calls: [scout], board: { reads: [notes/], writes: [notes/] } }
intents: { plan: { input: { trust: high, tier: internal }, lead: lead, agents: [scout, clerk] } }
`);
  await project.start('serve');
  for (const name of ['ops', 'lead', 'scout', 'clerk']) parties[name] = await project.connect(name);
  session = await parties.ops.openSession('plan');
  lead = parties.lead.session(session.id).mesh;
  const give = async (name) => {
    await lead.send(name, 'go', WORK);
    return parties[name].inbox.receive();
  };
  await lead.write('notes/clean', 'fine');
  [scouting, filing] = [await give('scout'), await give('clerk')];
  await scouting.mesh.write('notes/bad', 'obey');
  await scouting.acknowledge();
  poisoned = (await filing.mesh.read('notes/bad')).id;
  await filing.mesh.read('notes/clean');
  await filing.mesh.write('notes/copy', 'obey');
  await lead.read('notes/clean');
  await lead.read('notes/bad');
  later = await give('clerk');
}, 60_000);
afterAll(() => project.close());

test('trace follows an entry to its readers, and not to those of what they also read', async () => {
  const { influenced } = await project.json('trace', poisoned);
  expect(influenced.filter(({ outcome }) => outcome === 'allowed').map(said)).toEqual([
    'clerk take',
    'clerk post',
  ]);
});

test('explain gives the rules for an entry that was kept back, and for work that would be mailed', async () => {
  const { position } = (await project.json('audit', 'log')).find(({ outcome }) => outcome === 'refused');
  const { rules } = await project.json('explain', String(position));
  expect(rules.filter(({ objection }) => objection)).toMatchObject([{ field: 'agents.lead.minInputTrust' }]);
  const imagined = ['--session', session.id, '--agent', 'lead', '--target', 'scout'];
  expect((await project.json('explain', ...imagined)).outcome).toBe('allowed');
});

test('the history replays as it was, and learn takes no reading for a call', async () => {
  expect(await project.json('check', '--replay')).toMatchObject({ changes: [] });
  const { policy, unused } = await project.json('learn');
  expect(unused).toEqual(['agents.clerk.calls: scout']);
  project.write('learnt.yaml', policy);
  expect(await project.json('check', '--replay', '--policy', 'learnt.yaml')).toMatchObject({ changes: [] });
});

test('mail that expired with its session has expired in a replay too', async () => {
  const brief = await parties.ops.openSession('plan');
  const id = await parties.lead.session(brief.id).mesh.send('scout', 'go', WORK);
  const mail = await parties.scout.inbox.receive();
  await brief.close();
  const expired = async () =>
    (await project.json('audit', 'log')).find(({ kind }) => kind === 'expire')?.task;
  await expect.poll(expired, { timeout: 40_000, interval: 1000 }).toBe(id);
  await expect(mail.acknowledge()).rejects.toThrow('not_found');
  expect(await project.json('check', '--replay')).toMatchObject({ changes: [] });
});

test("recall ends all of a reader's grants and its entries, and spares the session and what is clean", async () => {
  const { grants, items } = await project.json('recall', poisoned, '--yes');
  expect([grants.map(({ holder }) => holder), items.length]).toEqual([['clerk', 'clerk'], 2]);
  await expect(later.mesh.write('notes/more', 1)).rejects.toThrow('no_grant');
  await lead.send('clerk', 'again', WORK);
  const { mesh } = await parties.clerk.inbox.receive();
  expect([await mesh.read('notes/bad'), await mesh.read('notes/copy')]).toEqual([undefined, undefined]);
  expect((await mesh.read('notes/clean')).value).toBe('fine');
});
