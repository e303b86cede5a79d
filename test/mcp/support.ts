import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, vi } from 'vitest';
import { callTool, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { Home } from '../../src/keys/home.ts';
import { CLI, REPOSITORY, type TestProject } from '../support/project.ts';

export const FIXTURE = join(REPOSITORY, 'test/mcp/fixture-server.mjs');

/** Starts the fixture over HTTP, and gives its address. */
export async function startFixture(project: TestProject, revision: string): Promise<string> {
  const child = spawn(process.execPath, [FIXTURE, 'http', revision], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  project.defer(() => child.kill());
  return (await once(createInterface(child.stdout), 'line'))[0];
}

export function overHttp(url, fetch?) {
  return new StreamableHTTPClientTransport(new URL(url), { fetch });
}

/** `firebreak mcp`, as a client's configuration would start it. */
export function overStdio(project: TestProject, ...args: string[]) {
  return new StdioClientTransport({
    command: process.execPath,
    args: [CLI, 'mcp', ...args],
    cwd: project.folder,
    env: project.env,
  });
}

/** The official client. It answers every question, and keeps those and all notifications in `heard`. */
export async function answeringClient(project: TestProject, transport, revision = 'legacy') {
  const client = new Client(
    { name: 'test', version: '1.0.0' },
    {
      capabilities: { sampling: {}, elicitation: {} },
      ...(revision === 'modern' && { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    },
  );
  const heard = [];
  const answering = (answer) => (question) => heard.push(question) && answer;
  client.setRequestHandler('elicitation/create', answering({ action: 'accept', content: { name: 'Ada' } }));
  client.setRequestHandler(
    'sampling/createMessage',
    answering({ role: 'assistant', model: 'scripted', content: { type: 'text', text: 'Hello.' } }),
  );
  client.fallbackNotificationHandler = async (notification) => void heard.push(notification);
  await client.connect(transport);
  project.defer(() => client.close());
  return Object.assign(client, { heard });
}

export function textOf({ content }) {
  return content.map(({ text }) => text).join('');
}

/** Ends the gateways that `firebreak mcp` or `hook` has started for a project. */
export async function stopOwnGateways(project: TestProject) {
  const home = new Home(project.home);
  for (const { pid } of await home.gateways()) process.kill(pid);
  await vi.waitFor(async () => expect(await home.gateways()).toEqual([]), { timeout: 20_000 });
}

/** Opens `work` as alice, and gives its lead, coder, a way to call `server__tool`. */
export async function codersTools(project: TestProject) {
  const { id } = await (await project.connect('alice')).openSession('work');
  const client = await toolClient(serverUrl(), (await project.connect('coder')).session(id).fetch);
  project.defer(() => client.close());
  return (tool: string, args?: object) => callTool(client, tool, args);
}
