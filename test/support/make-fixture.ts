import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { callTool, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { VERSION } from '../../src/wire/version.ts';
import { FIXTURES, hostFixtureTools } from './fixtures.ts';
import { TestProject } from './project.ts';

/** Keeps what this version stores, for every later one to open. Its keys guard nothing. Run it with tsx, after a build. */

const folder = join(FIXTURES, VERSION);
if (existsSync(folder)) throw new Error(`${folder} exists, and a fixture is never written again.`);

const project = new TestProject();
await hostFixtureTools(project);
await project.init(`version: 1
principals:
  alice: { opens: [work], approves: true, clearance: { tier: secret } }
agents:
  reader: { trust: medium, minInputTrust: low, uses: [web.page, safe.plan, ops.release] }
  other: { trust: low }
servers:
  web: { url: "\${TOOLS_URL}", trust: low, tier: public, operations: { page: read } }
  safe: { url: "\${TOOLS_URL}", trust: high, tier: secret, operations: { plan: read } }
  ops: { url: "\${TOOLS_URL}", trust: medium, tier: internal }
intents:
  work:
    input: { trust: high, tier: public }
    lead: reader
    uses: [web.page, safe.plan, ops.release]
    caps: { ttl: 100 years }
approvals: { wait: 0, expire: 100 years }
`);
const gateway = await project.pinAndServe();
const { id: session } = await project.json('session', 'open', 'work');
const reader = (await project.connect('reader')).session(session);
const client = await toolClient(serverUrl(), reader.fetch);
await callTool(client, 'ops__release');
await callTool(client, 'web__page');
const [reference] = /fb-ref:\w+/.exec(await callTool(client, 'safe__plan'));
const [, approval] = /approve (\w+)/.exec(await callTool(client, 'ops__release'));
await project.json('approve', approval);
await project.json('halt', '--agent', 'other');
await project.json('audit', 'export', 'bundle.jsonl');
const { action } = (await project.json('audit', 'log')).find(({ kind }) => kind === 'call');
await project.json('backup', 'store.sqlite');
await gateway.stop();

cpSync(project.folder, folder, { recursive: true });
cpSync(join(project.home, 'keys'), join(folder, 'keys'), { recursive: true });
writeFileSync(join(folder, 'ids.json'), `${JSON.stringify({ session, reference, action }, undefined, 2)}\n`);
await project.close();
