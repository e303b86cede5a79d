import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { request } from 'undici';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Newsroom } from '../support/newsroom.ts';
import { TestProject } from '../support/project.ts';

const room = new Newsroom();
const { project } = room;
const POISON = '<img src=x onerror="document.title=1"> \u202eyolped';
const patiently = { timeout: 20_000 };
const complaints = [];
let browser: Awaited<ReturnType<typeof chromium.launch>>;
let page: Awaited<ReturnType<typeof browser.newPage>>;
let link: URL;

async function openPage(url) {
  const opened = await browser.newPage({ viewport: { width: 1360, height: 720 } });
  opened.on('console', (message) => message.type() === 'error' && complaints.push(message.text()));
  opened.on('pageerror', (error) => complaints.push(error.message));
  opened.on('request', (each) => each.url().startsWith('http://127.0.0.1:') || complaints.push(each.url()));
  await opened.goto(url);
  return opened;
}

/** With SCREENSHOTS set to a folder, the test leaves pictures there. */
async function picture(name, of = page) {
  if (process.env.SCREENSHOTS) await of.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

const panelText = () => page.locator('.panel').innerText();
const press = (name) => page.getByRole('button', { name }).first().press('Enter');

beforeAll(async () => {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-background-networking'] });
  project.defer(() => browser.close());
  room.page = POISON;
  await room.start();
  link = new URL((await project.start('console')).url);
  page = await openPage(link.href);
  await page.getByText('Nothing has been refused').waitFor();
}, 120_000);
afterAll(() => project.close());

test('the link works once, and only the page that used it gets answers', async () => {
  const pass = await page.evaluate(() => sessionStorage.pass);
  const statusOf = async (path, headers) => {
    const all = { origin: link.origin, authorization: pass, ...headers };
    return (await request(link.origin + path, { method: 'POST', headers: all })).statusCode;
  };
  expect(await statusOf('/api/graph', {})).toBe(200);
  expect(await statusOf('/enter', { authorization: link.hash.slice(1) })).toBe(403);
  for (const headers of [
    { authorization: 'guess' },
    { origin: 'http://127.0.0.1:1' },
    { host: 'evil.example' },
  ]) {
    expect(await statusOf('/api/halt', headers)).toBe(403);
  }
  expect(await page.getByRole('status').innerText()).toBe('running');
});

test('from a poisoned page, through the console, trace and recall, to a narrower policy', async () => {
  await room.runPoisonedJob();
  await page.locator('summary', { hasText: 'trust_too_low' }).press('Enter');
  await expect
    .poll(panelText, patiently)
    .toMatch(/writer has low trust[\s\S]*servers.deploy[\s\S]*researcher read from web.page/);
  expect(await page.locator('.card', { hasText: 'writer' }).innerText()).toContain('low trust');
  await picture('refusal');

  await press('Sessions');
  await page.locator('summary', { hasText: 'digest' }).press('Enter');
  await expect
    .poll(() => page.locator('.tree .tree').first().innerText(), patiently)
    .toMatch(/writer\s+low trust/);
  await picture('session');

  await page.locator('.card', { hasText: 'researcher' }).press('Enter');
  await expect
    .poll(() => page.locator('.card', { hasText: 'files' }).innerText(), patiently)
    .toContain('changed');
  expect(await page.locator('.spared .card b').allInnerTexts()).toEqual(['lead', 'deploy']);
  await page.emulateMedia({ colorScheme: 'dark' });
  await picture('blast');

  await press('Audit');
  await page.getByRole('searchbox').fill('web.page allowed');
  await page.keyboard.press('Enter');
  await expect.poll(() => page.locator('summary').count(), patiently).toBe(1);
  await expect.poll(panelText, patiently).toMatch(/verified \d+ records/);
  await page.locator('summary').press('Enter');
  const trace = page.locator('summary', { hasText: 'Trace event' });
  await trace.press('Enter');
  await expect.poll(panelText, patiently).toContain('drafts/digest.md');
  await picture('audit');

  await room.call('writer', 'deploy.release', { note: POISON });
  await press('Approvals');
  await page.locator('summary').nth(1).press('Enter');
  await expect
    .poll(() => page.locator('pre').innerText(), patiently)
    .toContain('<img src=x onerror=\\"document.title=1\\"> \\u{202e}yolped');
  await picture('approval');
  await press('Approve once');
  await expect.poll(() => page.locator('summary').count(), patiently).toBe(1);

  const { position } = (await project.json('audit', 'log')).find(({ target }) => target === 'web.page');
  const { effects } = await project.json('recall', String(position), '--yes');
  expect(effects.flatMap(({ paths }) => paths)).toEqual([project.path('site/drafts/digest.md')]);
  expect(await room.call('writer', 'deploy.release', { note: POISON }).catch(String)).toContain('no_grant');

  await press('Halt everything');
  await page.getByText('halted by alice').waitFor();
  expect(await room.call('lead', 'deploy.release').catch(String)).toContain('halted');
  await press('Resume everything');
  await page.getByText('running').waitFor();
  expect(room.deployed).toEqual([]);

  project.write('old.yaml', room.policy);
  project.write('firebreak.yaml', room.policy.replace('uses: [files.*, deploy.release]', 'uses: [files.*]'));
  expect((await project.run('check', '--against', 'old.yaml')).stdout).toMatch(
    /- .*writer changes deploy[\s\S]*is narrower/,
  );
  expect([await page.title(), complaints]).toEqual(['Firebreak', []]);
});

test('it shows 200 agents, and any of them can be chosen by keyboard', async () => {
  const large = new TestProject();
  project.defer(() => large.close());
  const names = Array.from({ length: 200 }, (_, n) => `agent${n}`);
  const agents = names.map((name, n) => [
    name,
    {
      trust: ['high', 'medium', 'low'][Math.min(2, Math.floor(Math.log10(n * 3 + 1)))],
      calls: names.slice(n * 6 + 1, n * 6 + 7),
    },
  ]);
  const intents = { work: { input: { trust: 'high', tier: 'public' }, lead: 'agent0', agents: names } };
  await large.init(
    JSON.stringify({
      version: 1,
      principals: { alice: { opens: ['work'] } },
      agents: Object.fromEntries(agents),
      intents,
    }),
  );
  await large.start('serve');
  const view = await openPage((await large.start('console')).url);
  await expect.poll(() => view.locator('.card').count(), patiently).toBe(200);
  await view.getByRole('button', { name: 'Blast' }).press('Enter');
  await view.getByRole('combobox').pressSequentially('agent7');
  await view.getByText('agent7 gives work to agent43, agent44').waitFor();
  await picture('large', view);
});
