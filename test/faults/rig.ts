import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Connection } from '../../src/client/connection.ts';
import { JSON_HEADERS, jsonBody, jsonResponse } from '../../src/transport/message.ts';
import { CLI, TestProject } from '../support/project.ts';

/** A real gateway process on SQLite, in front of a tool that counts what it is given. */
export class Rig {
  readonly project = new TestProject();
  /** By action id: how often the tool has run. */
  readonly effects = new Map<string, number>();
  /** The actions that the gateway hung up on. */
  readonly brokenOff: string[] = [];
  /** The tool answers calls only once this has resolved. */
  holding: Promise<void> | undefined;
  session: string;
  #worker: Connection;
  #alice: Connection;

  async setUp() {
    const { project } = this;
    const { url } = await project.host(() => (request, response) => this.#serveTool(request, response));
    await project.init(`
version: 1
principals:
  alice: { opens: [work] }
agents:
  worker: { trust: high, uses: [ledger.post] }
servers:
  ledger: { url: "${url}/mcp", trust: high, tier: internal }
intents:
  work: { input: { trust: high, tier: public }, lead: worker, uses: [ledger.post], caps: { changes: 1000000 } }
`);
    await project.json('pin', '--yes');
    [this.#worker, this.#alice] = await Promise.all(
      ['worker', 'alice'].map((as) => Connection.open({ as, home: project.home })),
    );
    project.defer(() => Promise.all([this.#worker.close(), this.#alice.close()]));
    return this;
  }

  /** `wrapper` is a command that runs the gateway, such as a shell that sets a limit first. */
  async serve(wrapper: string[] = []) {
    const [program, ...args] = [...wrapper, process.execPath, CLI, 'serve', '--json'];
    const { folder: cwd, env } = this.project;
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'ignore'] });
    const exited = once(child, 'exit');
    const stop = async (signal: NodeJS.Signals = 'SIGKILL') => {
      child.kill(signal);
      await exited;
    };
    this.project.defer(stop);
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
    if (!String(line).includes('"url"')) throw new Error(`The gateway did not start: ${line}`);
    this.session ??= (await this.admin('POST', '/admin/sessions', { intent: 'work' })).id;
    return { stop };
  }

  admin(method: 'GET' | 'POST', target: string, body?: object) {
    return this.#alice.json(method, target, body);
  }

  /** Gives `done`, or the refusal's code and, if it tells one, the action's state. */
  async post(action: string, worker = this.#worker): Promise<string> {
    const body = jsonBody({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'post', arguments: { action } },
    });
    const request = { method: 'POST', target: '/mcp/ledger', headers: JSON_HEADERS, body };
    try {
      const response = await worker.send(request, { session: this.session, action });
      const { result, error } = JSON.parse(response.body.toString());
      const refusal = error?.data ?? result._meta?.['firebreak/refusal'];
      return refusal ? `${refusal.code} ${refusal.details.state ?? ''}`.trim() : 'done';
    } catch {
      return 'no answer';
    }
  }

  /** How often the log says that each action was admitted. */
  async admissions(only?: string) {
    const counts = new Map<string, number>();
    for (let query = ''; ; ) {
      const { items, next } = await this.admin('GET', `/admin/audit${query}`);
      for (const { kind, outcome, action, session } of items.map(({ record }) => JSON.parse(record))) {
        if (only !== undefined && session !== only) continue;
        if (kind === 'call' && outcome === 'allowed') counts.set(action, (counts.get(action) ?? 0) + 1);
      }
      if (next === undefined) return counts;
      query = `?after=${next}`;
    }
  }

  async #serveTool(request, response) {
    // A gateway may die in mid-request.
    const chunks = await request.toArray().catch(() => undefined);
    if (!chunks) return;
    const { id, method, params } = JSON.parse(Buffer.concat(chunks).toString());
    const action = params?.arguments?.action;
    if (method === 'tools/call') this.effects.set(action, (this.effects.get(action) ?? 0) + 1);
    response.on('close', () => response.writableEnded || this.brokenOff.push(action));
    if (method === 'tools/call') await this.holding;
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} } },
      'tools/list': { tools: [{ name: 'post', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: `posted ${action}` }] },
    }[method];
    const { headers, body } = jsonResponse({ jsonrpc: '2.0', id, result });
    if (result) response.writeHead(200, headers).end(body);
    else response.writeHead(202).end();
  }
}
