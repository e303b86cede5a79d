import { readRpcOutcome, rpcRequest } from '../../protocols/json-rpc.ts';
import { metaOf } from '../../protocols/mcp/headers.ts';
import { MAY_HAVE_ACTED, silent, tooLarge } from '../../transport/http-client.ts';
import { readLines } from '../../transport/lines.ts';
import { BusyMap } from '../../wire/busy-map.ts';
import { isObject, type Json, type JsonObject, parseJson, writeJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Exchange, invalidAnswer, type Link, type LinkAnswer, type LinkEvents } from './link.ts';
import type { ServerProcess } from './server-process.ts';

export class StdioLink implements Link {
  readonly mayBeProbed = false;
  readonly #waiting = new BusyMap<number, (answer: LinkAnswer | Refusal) => void>();
  /** By progress token, which is all that ties a notification to a request here. */
  readonly #progressing = new Map<Json | undefined, (message: JsonObject) => void>();
  #nextId = 1;
  #loss: Refusal | undefined;

  constructor(
    private readonly name: string,
    private readonly server: ServerProcess,
    /** Gets whatever the server prints that is not MCP. */
    private readonly log: (line: string) => void,
    private readonly events: LinkEvents,
  ) {
    void server.ended.then(() => {
      this.#loss = new Refusal('upstream_failed', `${name} has exited.`, MAY_HAVE_ACTED);
      this.#failAll(this.#loss);
      events.lost();
    });
    // Which call an overlong line answers cannot be known, so all fail.
    readLines(
      server.stdout,
      (line) => this.#receive(line),
      () => this.#failAll(tooLarge({ name })),
    );
    readLines(
      server.stderr,
      (line) => log(line.toString()),
      () => undefined,
    );
  }

  request(
    method: string,
    params: JsonObject,
    { timeoutMs, cancellation, heard }: Exchange,
  ): Promise<LinkAnswer> {
    return new Promise((resolve, reject) => {
      const obstacle = this.#loss ?? cancellation?.reason;
      if (obstacle) throw obstacle;
      const id = this.#nextId++;
      const giveUp = (reason: Refusal): void => {
        if (!this.#waiting.has(id)) return;
        this.#waiting.get(id)?.(reason);
        void this.post(rpcRequest(undefined, 'notifications/cancelled', { requestId: id }));
      };
      const timer =
        timeoutMs > 0 ? setTimeout(() => giveUp(silent(this.name, timeoutMs)), timeoutMs) : undefined;
      const { progressToken } = metaOf(params);
      if (progressToken !== undefined) {
        this.#progressing.set(progressToken, (message) => {
          timer?.refresh();
          heard?.(message);
        });
      }
      this.#waiting.set(id, (answer) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        this.#progressing.delete(progressToken);
        if (answer instanceof Refusal) reject(answer);
        else resolve(answer);
      });
      cancellation?.onCancel(giveUp);
      void this.post(rpcRequest(id, method, params));
    });
  }

  async post(message: JsonObject): Promise<void> {
    const { stdin } = this.server;
    // All calls of one commit go out in one write.
    if (!stdin.writableCorked) {
      stdin.cork();
      process.nextTick(() => stdin.uncork());
    }
    stdin.write(`${writeJson(message)}\n`);
  }

  async listen(): Promise<void> {}

  async close(): Promise<void> {
    await this.server.stop();
  }

  #receive(line: Buffer): void {
    let message: Json;
    try {
      message = parseJson(line);
    } catch {
      const settle = this.#waiting.get(answeredBy(line) as number);
      if (settle) settle(invalidAnswer(this.name, 'MCP'));
      // Many servers print a banner or a log line here.
      else this.log(line.toString());
      return;
    }
    if (!isObject(message)) return;
    const { id, method, params } = message;
    if (typeof method !== 'string') {
      const outcome = readRpcOutcome(message);
      this.#waiting.get(id as number)?.(
        outcome ? { outcome, bytes: line.length } : invalidAnswer(this.name, 'MCP'),
      );
    } else if (method === 'notifications/progress' && isObject(params)) {
      this.#progressing.get(params.progressToken)?.(message);
    } else {
      this.events.heard(message);
    }
  }

  #failAll(refusal: Refusal): void {
    for (const [, settle] of this.#waiting.entries()) settle(refusal);
  }
}

/** The id in a response that only a lax parser takes. Its call would else wait for an answer that has come. */
function answeredBy(line: Buffer): unknown {
  try {
    const { jsonrpc, id, method } = JSON.parse(line.toString());
    return jsonrpc !== undefined && method === undefined ? id : undefined;
  } catch {
    return undefined;
  }
}
