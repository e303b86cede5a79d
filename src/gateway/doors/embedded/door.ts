import { jsonInText } from '../../../protocols/content.ts';
import type { Call, Delegate } from '../../../rules/action.ts';
import { splitToolId } from '../../../rules/policy/compile-scope.ts';
import { keys } from '../../../rules/state.ts';
import { Cancellation } from '../../../transport/cancellation.ts';
import { GATEWAY, NAME } from '../../../wire/certificate.ts';
import { digest } from '../../../wire/digest.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, type JsonObject, parseJson, writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { asRefusal, Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';
import { resolveCall } from '../../resolve-call.ts';
import type { Services } from '../door.ts';

/** Function tools and handoffs in the gateway's own process. The application says who acts, so nothing is signed. */

/** A result that is not text reaches the model as JSON. The signal fires when a stop cuts the call. */
export type ToolFunction = (args: JsonObject, context: { readonly signal: AbortSignal }) => unknown;

export interface Acting {
  readonly services: Services;
  readonly session: string;
  readonly agent: string;
}

function callerFor({ services, session, agent }: Acting, target: string, body: string): Caller {
  if (!NAME.test(agent)) throw new Refusal('unknown_party', 'That is not the name of an agent.');
  const { environment } = services.pipeline;
  const action = newId(environment);
  const request = { method: 'CALL', target, headers: {}, digest: digest(body) };
  return {
    actor: { name: agent, role: 'agent', session, keyScopes: [] },
    claims: {
      ...request,
      from: agent,
      to: GATEWAY.name,
      session,
      action,
      nonce: action,
      time: environment.now(),
    },
    cancellation: new Cancellation(),
    isSpent: false,
  };
}

export async function callFunction(
  acting: Acting,
  id: string,
  given: object,
  run: ToolFunction | undefined,
): Promise<{ readonly text: string; readonly isWithheld: boolean }> {
  const { pipeline, report } = acting.services;
  const body = writeJson(given);
  const caller = callerFor(acting, id, body);
  const [server, tool] = splitToolId(id);
  const { proposal, delivery } = await pipeline.dispatch<Call>(caller, async (policy) => {
    // A copy, so that the function gets what was judged whatever happens to the caller's object.
    const args = parseJson(withinLimit(body, 'call'));
    if (!isObject(args)) throw new Refusal('malformed', 'The arguments must be an object.');
    const call = { server, tool, args, bytes: body.length };
    return {
      action: await resolveCall(policy, call, (ids) => pipeline.contentsOf(acting.session, ids)),
      obstacle: run ? undefined : new Refusal('not_found', 'This tool is not a function of this process.'),
    };
  });

  try {
    const { text, ending } = await outcomeOf(run as ToolFunction, proposal.action.args, caller.cancellation);
    const value = (): ReturnType<typeof jsonInText> => (ending === 'failed' ? undefined : jsonInText(text));
    const content = { whole: withinLimit(text, 'result'), bytes: text.length, text: () => text, value };
    const shown = await pipeline.answer(delivery, { content, isLast: true, ending });
    if (shown.kind === 'withheld') return { text: `The call ${ending}. ${shown.notice}`, isWithheld: true };
    return { text: shown.kind === 'whole' ? shown.content : writeJson(shown.value), isWithheld: false };
  } catch (error) {
    throw await pipeline.abandon(delivery, asRefusal(error, report), 'failed');
  }
}

function withinLimit(text: string, what: string): string {
  if (text.length <= LIMITS.bodyBytes) return text;
  throw new Refusal('too_large', `The ${what} is larger than ${LIMITS.bodyBytes} bytes.`);
}

interface Outcome {
  readonly text: string;
  readonly ending: 'succeeded' | 'failed';
}

/** An error's text is the function's answer like any other, and takes the same way back. */
function outcomeOf(run: ToolFunction, args: JsonObject, cancellation: Cancellation): Promise<Outcome> {
  const stopping = new AbortController();
  const outcome = async (): Promise<Outcome> => {
    try {
      const result = await run(args, { signal: stopping.signal });
      return { text: typeof result === 'string' ? result : writeJson(result ?? null), ending: 'succeeded' };
    } catch (error) {
      return { text: String(error), ending: 'failed' };
    }
  };
  return new Promise((resolve, reject) => {
    cancellation.onCancel((reason) => {
      reject(reason);
      stopping.abort(reason);
    });
    if (!cancellation.reason) void outcome().then(resolve);
  });
}

export async function handOff(acting: Acting, callee: string, seen: readonly string[]): Promise<void> {
  const { pipeline, reader } = acting.services;
  // One that was recalled stays in the conversation as dead text, and must not block every later handoff.
  const stored = await Promise.all(seen.map((id) => reader.fetch(keys.reference(acting.session, id))));
  const references = seen.filter((_, index) => stored[index]);
  const caller = callerFor(acting, callee, '');
  const task = caller.claims.action;
  const action: Delegate = {
    kind: 'delegate',
    isHandoff: true,
    callee,
    task,
    isNewTask: true,
    freshId: task,
    bytes: 0,
    references,
    content: { handoff: 'The whole conversation, which Firebreak does not see.' },
  };
  await pipeline.patiently(caller, () => pipeline.admit(caller, () => ({ action })));
}
