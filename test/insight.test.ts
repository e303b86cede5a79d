import { afterAll, beforeAll, expect, test } from 'vitest';
import { Newsroom, POLICY } from './support/newsroom.ts';

const room = new Newsroom();
const { project } = room;
let records = [];
const positionOf = (fits) => String(records.find(fits).position);
const isPage = ({ kind, target }) => kind === 'call' && target === 'web.page';
const said = ({ kind, actor, target, outcome }) => `${actor} ${kind} ${target} ${outcome}`;

beforeAll(async () => {
  await room.start();
  await room.runPoisonedJob();
  records = await project.json('audit', 'log');
});
afterAll(() => project.close());

test('explain goes through a refusal rule by rule, with the line and the event behind it', async () => {
  const { stdout } = await project.run(
    'explain',
    positionOf(({ outcome }) => outcome === 'refused'),
  );
  const line = POLICY.split('\n').findIndex((each) => each.startsWith('  deploy:')) + 1;
  expect(stdout).toMatch(/authority +passes/);
  expect(stdout).toMatch(new RegExp(`trust +OBJECTS: writer has low trust.*line ${line}, servers.deploy`));
  expect(stdout).toMatch(
    /researcher read from web.page: low trust.*\n.*writer read from lead, researcher: low trust/,
  );
});

test('explain says what would happen, and does none of it', async () => {
  const imagine = (agent, target) =>
    project.json('explain', '--session', room.session, '--agent', agent, '--target', target);
  expect((await imagine('lead', 'deploy.release')).outcome).toBe('allowed');
  expect((await imagine('lead', 'web.page')).refusal.code).toBe('ceiling_denied');
  expect((await imagine('writer', 'deploy.release')).refusal.code).toBe('trust_too_low');
  expect(room.deployed).toEqual([]);
});

test('trace follows a page through a reference and a file into another session, and leaves the lead out', async () => {
  const { custody, influenced } = await project.json('trace', positionOf(isPage));
  expect(custody.map(said)).toEqual(['alice open digest allowed', 'lead delegate researcher allowed']);
  expect(influenced.map(said)).toEqual([
    'researcher answer web.page completed',
    'lead answer researcher withheld',
    'lead delegate writer allowed',
    'writer call files.write_file allowed',
    'writer call deploy.release refused',
    'reviewer call files.read_text_file allowed',
    'reviewer answer files.read_text_file completed',
  ]);
});

test('trace finds a file by its path, and a task by its id', async () => {
  const file = await project.json('trace', 'site/drafts/digest.md');
  expect(said(file.origin)).toBe('writer call files.write_file allowed');
  expect(file.provenance.map(({ sources }) => sources.join())).toContain('web.page');
  const { task, position } = records.findLast(({ kind }) => kind === 'delegate');
  expect((await project.json('trace', task)).origin.position).toBe(position);
  expect(await project.run('trace', 'site/index.md')).toMatchObject({ code: 1 });
  expect((await project.run('trace', task, '--as', 'bob')).stderr).toContain('not_permitted');
});

test('check --replay lists what a new policy would have changed', async () => {
  expect(await project.json('check', '--replay')).toMatchObject({ changes: [] });
  project.write(
    'new.yaml',
    room.policy.replace('uses: [web.page, files.*, deploy.release]', 'uses: [web.page]'),
  );
  const { changes } = await project.json('check', '--replay', '--policy', 'new.yaml');
  expect(changes.map(({ target, was, now }) => `${target} ${was} ${now}`)).toEqual([
    'files.write_file allowed intent_denied',
    'deploy.release trust_too_low intent_denied',
  ]);
});

test('learn drafts a narrower policy under which the same work passes', async () => {
  const { policy, unused } = await project.json('learn');
  expect(unused).toEqual(
    expect.arrayContaining(['agents.writer.uses: deploy.release', 'agents.lead.uses: deploy.release']),
  );
  project.write('learnt.yaml', policy);
  const compared = await project.json('check', '--policy', 'learnt.yaml', '--against', 'firebreak.yaml');
  expect([compared.wider, compared.narrower.length > 0]).toEqual([[], true]);
  const { changes } = await project.json('check', '--replay', '--policy', 'learnt.yaml');
  expect(changes.filter(({ was }) => was === 'allowed')).toEqual([]);
  expect((await project.run('check', '--against', 'learnt.yaml')).code).toBe(1);
});

test('trace follows a file whose folder was moved', async () => {
  const write = (tool, args) => room.call('writer', `files.${tool}`, args);
  await write('create_directory', { path: 'drafts/old' });
  await write('write_file', { path: 'drafts/old/a.md', content: 'x' });
  await write('move_file', { source: 'drafts/old', destination: 'drafts/new' });
  await room.call('reviewer', 'files.read_text_file', { path: 'drafts/new/a.md' });
  const { influenced } = await project.json('trace', 'site/drafts/old/a.md');
  expect(influenced.map(said)).toContain('reviewer call files.read_text_file allowed');
});

test('recall shows its plan first; then it ends what was influenced, and nothing else', async () => {
  const save = () => room.call('writer', 'files.write_file', { path: 'drafts/more.md', content: 'x' });
  const preview = await project.run('recall', positionOf(isPage));
  expect(preview.code).toBe(1);
  expect(preview.stdout).toMatch(/Would end[\s\S]*a grant of writer[\s\S]*undo them[\s\S]*drafts\/digest.md/);
  expect(await save()).toContain('Successfully');

  await project.json('recall', positionOf(isPage), '--yes');
  expect(await save().catch(String)).toContain('no_grant');
  expect(await room.call('reviewer', 'files.read_text_file', { path: 'index.md' }).catch(String)).toContain(
    'no_grant',
  );
  await expect(room.ask('writer', room.reference)).rejects.toThrow('bad_reference');
  await room.call('lead', 'deploy.release');
  expect(room.deployed).toHaveLength(1);
});
