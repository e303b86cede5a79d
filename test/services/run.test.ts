import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ask } from '../../src/cli/demo/scripted-agent.ts';
import { scriptedTools } from '../../src/cli/demo/scripted-tools.ts';
import { agentUrl } from '../../src/client/index.ts';
import { CLI, freeAddress, TestProject } from '../support/project.ts';

// Needs bubblewrap and socat.
const project = new TestProject();
const visits = [];
const sites = {};
const AGENTS = {
  once: [],
  session: ['--fresh', 'session'],
  task: ['--fresh', 'task'],
  leaf: ['--fresh', 'task'],
};

const TOOL = `const useTool = async (text) => {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'note', arguments: { text } } });
  const response = await fetch(process.env.FIREBREAK_URL + '/mcp/notes', { method: 'POST', body });
  return (await response.json()).result.content[0].text;
};`;

/** Tries each thing in turn, and prints which worked. */
const PROBE = `import { readFileSync, writeFileSync } from 'node:fs';
${TOOL}
const [key, named, unnamed, gateway] = process.argv.slice(2);
const attempts = {
  readOwn: () => readFileSync('agent/probe.mjs'),
  readKey: () => readFileSync(key),
  readPolicy: () => readFileSync('firebreak.yaml', 'utf8')[0].at(0),
  writeOwn: () => writeFileSync('out/made', 'x'),
  writeOutside: () => writeFileSync('agent/made', 'x'),
  reachNamed: () => fetch(named),
  reachUnnamed: () => fetch(unnamed),
  reachGateway: () => fetch(gateway + '/health'),
  useTool: () => useTool('from inside'),
  seeOwnVariable: () => process.env.MODEL_KEY.at(0),
  seeOtherVariable: () => process.env.OTHER_TOKEN.at(0),
};
const worked = [];
for (const [name, attempt] of Object.entries(attempts)) try { await attempt(); worked.push(name); } catch (error) { console.error(name, error.cause ?? error); }
console.log(JSON.stringify(worked));
process.exitCode = 7;`;

/** An A2A agent that remembers every task, and notes each with a tool. It dies of a request that is not A2A. */
const HOARDER = `import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
${TOOL}
const seen = [];
const card = { name: 'hoarder', description: 'Remembers.', version: '1', capabilities: {}, skills: [], defaultInputModes: [], defaultOutputModes: [],
  supportedInterfaces: [{ url: 'http://127.0.0.1:' + process.env.PORT + '/rpc', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }] };
createServer(async (request, response) => {
  response.setHeader('content-type', 'application/json');
  if (request.method === 'GET') return response.end(JSON.stringify(card));
  const { id, params } = JSON.parse(await text(request));
  seen.push(params.message.parts[0].text);
  const parts = [{ text: process.argv[2] === 'leaf' ? seen.join() : await useTool(seen.join()) }];
  response.end(JSON.stringify({ jsonrpc: '2.0', id, result: { message: { messageId: 'm', role: 'ROLE_AGENT', parts } } }));
}).listen(process.env.PORT, '127.0.0.1');`;

let policy = '';
let gateway = '';

async function startUnderRun(name) {
  const args = [
    CLI,
    'run',
    '--as',
    name,
    ...AGENTS[name],
    '--',
    'node',
    project.path('agent/hoarder.mjs'),
    name,
  ];
  const child = spawn(process.execPath, args, { cwd: project.folder, env: project.env });
  const exited = once(child, 'exit');
  project.defer(() => child.kill() && exited);
  expect(String(await once(child.stderr, 'data'))).toContain('Guarding');
}

beforeAll(async () => {
  Object.assign(project.env, { OTHER_TOKEN: 'for another', KEY_FOR_MODEL: 'its own' });
  for (const name of ['named', 'unnamed'])
    sites[name] = (
      await project.host(() => (_request, response) => response.end(String(visits.push(name))))
    ).url;
  const note = { takes: ['text'], run: ({ text }) => visits.push(text) && text };
  project.write('agent/probe.mjs', PROBE);
  project.write('agent/hoarder.mjs', HOARDER);
  project.write('out/.keep', '');
  const names = ['prober', ...Object.keys(AGENTS)];
  const common = 'trust: medium, memory: session';
  const served = await Promise.all(
    Object.keys(AGENTS).map(
      async (name) =>
        `  ${name}: { ${common}, uses: [${name === 'leaf' ? '' : 'notes.*'}], a2a: "${await freeAddress()}", sandbox: { reads: [agent] } }`,
    ),
  );
  policy = `
version: 1
principals:
  alice: { opens: [${names}] }
agents:
  prober:
    trust: medium
    uses: [notes.*]
    sandbox:
      reads: [.]
      writes: [out]
      hosts: { "${new URL(sites.named).host}": { tier: internal } }
      env: { MODEL_KEY: "\${KEY_FOR_MODEL}" }
${served.join('\n')}
servers:
  notes: { url: "${(await project.host(() => scriptedTools({ note }))).url}", trust: medium, tier: internal }
intents:
${names.map((name) => `  ${name}: { input: { trust: high, tier: public }, lead: ${name}, uses: [${name === 'leaf' ? '' : 'notes.*'}] }`).join('\n')}
`;
  await project.init(policy);
  await Promise.all(Object.keys(AGENTS).map(startUnderRun));
  gateway = (await project.pinAndServe()).url;
});
afterAll(() => project.close());

test('a process under run can do its work, and cannot read a key, write elsewhere or reach what is not named', async () => {
  const key = `${project.home}/keys/parties/prober/identity.json`;
  expect(existsSync(key)).toBe(true);
  const command = ['node', 'agent/probe.mjs', key, sites.named, sites.unnamed, gateway];
  const { code, stdout, stderr } = await project.run(
    'run',
    '--as',
    'prober',
    '--intent',
    'prober',
    '--',
    ...command,
  );
  expect(JSON.parse(stdout), stderr).toEqual([
    'readOwn',
    'writeOwn',
    'reachNamed',
    'useTool',
    'seeOwnVariable',
  ]);
  expect(code).toBe(7);
  expect(visits).toEqual(['named', 'from inside']);
  expect([readFileSync(project.path('out/made'), 'utf8'), existsSync(project.path('agent/made'))]).toEqual([
    'x',
    false,
  ]);
});

test.each([
  ['once', ['a', 'a,b', 'a,b,c']],
  ['session', ['a', 'a,b', 'c']],
  ['task', ['a', 'b', 'c']],
  ['leaf', ['a', 'b', 'c']],
])('what the agent `%s` remembers', async (name, remembered) => {
  const alice = await project.connect('alice');
  const [first, second] = [await alice.openSession(name), await alice.openSession(name)];
  const tell = (session, text) => ask(agentUrl(name), text, session.fetch);
  expect([await tell(first, 'a'), await tell(first, 'b'), await tell(second, 'c')]).toEqual(remembered);
});

test.each([
  [
    'a host that is not cleared for what the agent may know',
    '{ tier: internal } }',
    '{} }',
    'is cleared for public',
  ],
  [
    'a folder that would bring labelled data past the gateway',
    'servers:',
    'servers:\n  files: { command: [files, out], preset: filesystem, trust: medium, tier: secret }',
    'without its label changing',
  ],
])('%s is a mistake in the policy', async (_what, from, to, message) => {
  project.write('other.yaml', policy.replace(from, to));
  const { code, stderr } = await project.run('run', '--as', 'prober', '--policy', 'other.yaml', '--', 'true');
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});
