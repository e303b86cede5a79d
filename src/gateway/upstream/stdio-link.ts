import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { RPC_CODES, type RpcId, readRpcOutcome, rpcRequest, rpcResponse } from '../../protocols/json-rpc.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED, silent, tooLarge } from '../../transport/http-client.ts';
import { readLines } from '../../transport/lines.ts';
import { isObject, type Json, type JsonObject, parseJson, writeJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { invalidAnswer, type Link, type LinkAnswer, type LinkEvents } from './link.ts';
import type { Variables } from './variables.ts';

export interface Launch {
  readonly name: string;
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly folder: string;
  readonly variables: Variables;
  /** Gets what the server writes to its standard error. */
  log(line: string): void;
}

/** All of the gateway's environment that a server inherits. The rest may hold other servers' credentials. */
const INHERITED = ['HOME', 'USER', 'LOGNAME', 'LANG', 'TZ', 'TMPDIR', 'SYSTEMROOT', 'APPDATA', 'USERPROFILE'];
const EXIT_WAIT_MS = 2000;

export class StdioLink implements Link {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting = new Map<number, (answer: LinkAnswer | Refusal) => void>();
  #nextId = 1;
  #loss: Refusal | undefined;

  constructor(
    private readonly launch: Launch,
    private readonly events: LinkEvents,
  ) {
    const { name, command, env, folder, variables } = launch;
    const [program = '', ...args] = command;
    const inherited = Object.fromEntries(INHERITED.map((key) => [key, variables[key]]));
    const path = [variables.PATH, join(folder, 'node_modules', '.bin')].filter(Boolean).join(delimiter);
    this.#child = spawn(program, args, { cwd: folder, env: { ...inherited, PATH: path, ...env } });
    this.#child.on('error', ({ code }: NodeJS.ErrnoException) => {
      this.#lose(
        new Refusal('upstream_unreachable', `${name} cannot be started (${code}).`, 'Check its `command`.'),
      );
    });
    this.#child.on('close', () =>
      this.#lose(new Refusal('upstream_failed', `${name} has exited.`, MAY_HAVE_ACTED)),
    );
    // A write to a server that has gone is reported by `close`.
    this.#child.stdin.on('error', () => undefined);
    // Which call an overlong line answers cannot be known, so all fail.
    readLines(
      this.#child.stdout,
      (line) => this.#receive(line),
      () => this.#failAll(tooLarge(launch)),
    );
    readLines(
      this.#child.stderr,
      (line) => launch.log(line.toString()),
      () => undefined,
    );
  }

  request(
    method: string,
    params: JsonObject,
    timeoutMs: number,
    cancellation?: Cancellation,
  ): Promise<LinkAnswer> {
    return new Promise((resolve, reject) => {
      const obstacle = this.#loss ?? cancellation?.reason;
      if (obstacle) throw obstacle;
      const id = this.#nextId++;
      const giveUp = (reason: Refusal): void => {
        if (!this.#waiting.has(id)) return;
        this.#waiting.get(id)?.(reason);
        void this.notify('notifications/cancelled', { requestId: id });
      };
      const timer = setTimeout(() => giveUp(silent(this.launch.name, timeoutMs)), timeoutMs);
      this.#waiting.set(id, (answer) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        if (answer instanceof Refusal) reject(answer);
        else resolve(answer);
      });
      cancellation?.onCancel(giveUp);
      this.#write(rpcRequest(id, method, params));
    });
  }

  async notify(method: string, params: JsonObject): Promise<void> {
    this.#write(rpcRequest(undefined, method, params));
  }

  async close(): Promise<void> {
    if (this.#loss) return;
    const exited = once(this.#child, 'exit');
    this.#child.stdin.end();
    this.#child.kill();
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), EXIT_WAIT_MS);
    await exited.catch(() => undefined);
    clearTimeout(timer);
  }

  #write(message: JsonObject): void {
    this.#child.stdin.write(`${writeJson(message)}\n`);
  }

  #receive(line: Buffer): void {
    let message: Json;
    try {
      message = parseJson(line);
    } catch {
      // Many servers print a banner or a log line here.
      this.launch.log(line.toString());
      return;
    }
    if (!isObject(message)) return;
    const { id, method } = message;
    if (typeof method !== 'string') {
      const outcome = readRpcOutcome(message);
      this.#waiting.get(id as number)?.(
        outcome ? { outcome, bytes: line.length } : invalidAnswer(this.launch.name, 'MCP'),
      );
    } else if (id === undefined) {
      this.events.notified(method);
    } else {
      const error = { code: RPC_CODES.methodNotFound, message: 'Firebreak does not offer this method.' };
      this.#write(rpcResponse(id as RpcId, method === 'ping' ? { result: {} } : { error }));
    }
  }

  #failAll(refusal: Refusal): void {
    for (const settle of [...this.#waiting.values()]) settle(refusal);
  }

  #lose(refusal: Refusal): void {
    this.#loss ??= refusal;
    this.#failAll(this.#loss);
    this.events.lost();
  }
}
