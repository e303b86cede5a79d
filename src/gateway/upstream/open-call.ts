import {
  RPC_CODES,
  type RpcId,
  type RpcOutcome,
  readRpcOutcome,
  rpcResponse,
} from '../../protocols/json-rpc.ts';
import { QUESTIONS } from '../../protocols/mcp/revisions.ts';
import { Cancellation } from '../../transport/cancellation.ts';
import { isObject, type JsonObject, own, scalarText, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Link, LinkAnswer } from './link.ts';
import type { Round, RoundEnd } from './upstream.ts';

const CANNOT_ASK = { code: RPC_CODES.methodNotFound, message: 'Firebreak has no client to put this to.' };

export function respond(link: Link, id: unknown, outcome: RpcOutcome = { error: CANNOT_ASK }): void {
  // If the link has broken, the call itself fails.
  link.post(rpcResponse(id as RpcId, outcome)).catch(() => undefined);
}

/**
 * A call that a server is working on. A legacy server asks its questions in mid-call. Here they end a round,
 * as a modern server's do, and the call waits for the next round. So each answer to them is judged like a call.
 */
export class OpenCall {
  readonly cancellation = new Cancellation();
  readonly #questions = new Map<string, { readonly message: JsonObject; readonly isLoose: boolean }>();
  #asked = 0;
  #round: Round | undefined;
  #settle: ((end: RoundEnd | Refusal) => void) | undefined;
  #end: LinkAnswer | Refusal | undefined;
  #patience: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: Link,
    private readonly timeoutMs: number,
    /** Gives the state by which the next round will find this call. */
    private readonly park: (call: OpenCall) => string,
    private readonly forget: (call: OpenCall) => void,
  ) {}

  /** Passes the round's answers on, and waits for the result or for more questions. */
  play(round: Round): Promise<RoundEnd> {
    clearTimeout(this.#patience);
    this.#round = round;
    round.cancellation.onCancel((reason) => this.#giveUp(reason));
    for (const [key, result] of Object.entries(round.replies?.inputResponses ?? {})) {
      const question = this.#questions.get(key);
      if (!question || !isObject(result)) continue;
      this.#questions.delete(key);
      respond(this.link, question.message.id, readRpcOutcome({ error: result.error }) ?? { result });
    }
    return new Promise((resolve, reject) => {
      this.#settle = (end) => (end instanceof Refusal ? reject(end) : resolve(end));
      this.#advance();
    });
  }

  finish(end: LinkAnswer | Refusal): void {
    this.#end ??= end;
    this.#advance();
  }

  hear(message: JsonObject, isLoose: boolean): void {
    if (message.id === undefined) {
      if (this.#settle) this.#round?.notified(message, isLoose);
      return;
    }
    const needed = own(QUESTIONS, scalarText(message.method)) ?? '';
    const canAnswer = needed !== 'roots' && this.#round?.client.features.includes(needed);
    if (!canAnswer || this.#questions.size >= LIMITS.questionsPerCall) {
      respond(this.link, message.id);
      return;
    }
    this.#asked += 1;
    this.#questions.set(`q${this.#asked}`, { message, isLoose });
    this.#advance();
  }

  #advance(): void {
    const settle = this.#settle;
    if (!settle || (!this.#end && this.#questions.size === 0)) return;
    this.#settle = undefined;
    if (this.#end) this.forget(this);
    settle(this.#end ?? this.#asking());
  }

  #asking(): RoundEnd {
    const drop = (): void =>
      this.#giveUp(new Refusal('cancelled', "The server's questions were not answered."));
    this.#patience = setTimeout(drop, this.timeoutMs).unref();
    const questions = [...this.#questions];
    const inputRequests = Object.fromEntries(
      questions.map(([key, { message }]) => [key, { method: message.method, params: message.params }]),
    );
    return {
      outcome: { result: { resultType: 'input_required', inputRequests, requestState: this.park(this) } },
      bytes: writeJson(inputRequests).length,
      isLoose: questions.some(([, { isLoose }]) => isLoose),
      drop,
    };
  }

  #giveUp(reason: Refusal): void {
    clearTimeout(this.#patience);
    for (const { message } of this.#questions.values()) respond(this.link, message.id);
    this.#questions.clear();
    this.cancellation.cancel(reason);
    this.forget(this);
  }
}
