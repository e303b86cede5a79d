import { type RpcId, type RpcOutcome, rpcRequest } from '../../../protocols/json-rpc.ts';
import { staleSession } from '../../../protocols/mcp/client.ts';
import { QUESTIONS } from '../../../protocols/mcp/revisions.ts';
import type { Cancellation } from '../../../transport/cancellation.ts';
import { silent } from '../../../transport/http-client.ts';
import { isObject, type JsonObject, own, writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';

interface Answer {
  readonly caller: Caller;
  readonly outcome: RpcOutcome;
  readonly bytes: number;
}

/** What a legacy client expects to be remembered between its requests. No decision rests on any of it. */
export class Conversation {
  logLevel: string | undefined;
  hasEnded = false;
  /** Writes to the client's open stream, if it has one. */
  listener: ((message: JsonObject) => void) | undefined;
  /** By URI. */
  readonly subscriptions = new Map<string, Cancellation>();
  readonly #underWay = new Map<string, Cancellation>();
  readonly #questions = new Map<string, (answer: Answer) => void>();
  #asked = 0;

  /** Lets the client cancel a request by its id for as long as it is under way. */
  async during<T>(caller: Caller, id: RpcId, work: () => Promise<T>): Promise<T> {
    const key = keyOf(caller, id);
    this.#underWay.set(key, caller.cancellation);
    try {
      return await work();
    } finally {
      this.#underWay.delete(key);
    }
  }

  cancel(caller: Caller, id: RpcId): void {
    this.#underWay.get(keyOf(caller, id))?.cancel(new Refusal('cancelled', 'The client cancelled the call.'));
  }

  /** Puts a server's questions to the client. Gives the answers, and the request that brought the last one. */
  async ask(
    caller: Caller,
    questions: JsonObject,
    send: (message: JsonObject) => void,
    timeoutMs: number,
  ): Promise<{ inputResponses: JsonObject; bytes: number; answeredBy: Caller }> {
    const answers: [string, JsonObject][] = [];
    let [bytes, answeredBy] = [0, caller];
    for (const [name, question] of Object.entries(questions)) {
      const { method, params } = isObject(question) ? question : ({} as JsonObject);
      if (typeof method !== 'string' || !own(QUESTIONS, method))
        throw new Refusal('unsupported', 'The server asks something that MCP does not know.');
      this.#asked += 1;
      const id = `firebreak-${this.#asked}`;
      send(rpcRequest(id, method, isObject(params) ? params : {}));
      const { outcome, ...answer } = await this.#answerTo(keyOf(caller, id), caller.cancellation, timeoutMs);
      answers.push([name, 'result' in outcome ? outcome.result : { error: outcome.error }]);
      [bytes, answeredBy] = [bytes + answer.bytes, answer.caller];
    }
    return { inputResponses: Object.fromEntries(answers), bytes, answeredBy };
  }

  answer(id: RpcId, answer: Answer): void {
    this.#questions.get(keyOf(answer.caller, id))?.(answer);
  }

  endSubscriptions(): void {
    for (const each of [...this.subscriptions.values()])
      each.cancel(new Refusal('cancelled', 'The client has gone.'));
  }

  #answerTo(key: string, cancellation: Cancellation, timeoutMs: number): Promise<Answer> {
    let timer: NodeJS.Timeout;
    return new Promise<Answer>((resolve, reject) => {
      this.#questions.set(key, resolve);
      timer = setTimeout(() => cancellation.cancel(silent('The client', timeoutMs)), timeoutMs);
      cancellation.onCancel(reject);
    }).finally(() => {
      clearTimeout(timer);
      this.#questions.delete(key);
    });
  }
}

/** One client can serve many grants in turn, and none of them may answer or cancel for another. */
function keyOf({ actor }: Caller, id: RpcId): string {
  return writeJson([actor.session, actor.grant, id]);
}

/** Each agent's conversations, the one used longest ago first. One that is forgotten begins anew when it is next used. */
export class Conversations {
  readonly #byAgent = new Map<string, Map<string, Conversation>>();

  of(agent: string, id: string): Conversation {
    const known = this.#byAgent.get(agent) ?? new Map<string, Conversation>();
    this.#byAgent.set(agent, known);
    const conversation = known.get(id) ?? new Conversation();
    if (conversation.hasEnded) throw staleSession();
    known.delete(id);
    known.set(id, conversation);
    for (const [oldest, forgotten] of known) {
      if (known.size <= LIMITS.mcpSessions) break;
      forgotten.endSubscriptions();
      known.delete(oldest);
    }
    return conversation;
  }
}
