import { Semaphore } from 'async-mutex';
import { type RpcOutcome, rpcRequest, withheldError } from '../protocols/json-rpc.ts';
import { type Client, wantsLog } from '../protocols/mcp/client.ts';
import { outcomeOfTask, questionsIn, startedTask } from '../protocols/mcp/results.ts';
import { hasFailed, notificationContent, standInOutcome, toolContent } from '../protocols/mcp/tools.ts';
import type { Call } from '../rules/action.ts';
import { REPLY_ARGUMENT } from '../rules/policy/facets.ts';
import type { Policy, Server, Tool } from '../rules/policy/policy.ts';
import { isChange, permitsFor } from '../rules/scope.ts';
import type { Draft } from '../rules/state.ts';
import { isObject, type Json, type JsonObject, scalarText, without, writeJson } from '../wire/json.ts';
import { asRefusal, Refusal, type Report } from '../wire/refusal.ts';
import type { Proposal } from './admission.ts';
import type { Caller } from './caller.ts';
import type { Delivery } from './delivery.ts';
import { handles, type TaskRow } from './handles.ts';
import { Notifications } from './notifications.ts';
import type { Pipeline } from './pipeline.ts';
import { resolveFully, type ToolCall } from './resolve-call.ts';
import type { Resolved } from './resolve-command.ts';
import { checkPin } from './upstream/tool-server.ts';
import type { ToolServers } from './upstream/tool-servers.ts';
import type { Replies, RoundEnd } from './upstream/upstream.ts';

/** A call, and how it is put to the server and to the client. */
export interface Errand extends ToolCall {
  readonly method: string;
  /** Makes the request's parameters from the arguments as they were judged. */
  params(args: JsonObject): JsonObject;
  readonly client: Client;
  readonly replies?: Replies | undefined;
  /** The task that it asks about. */
  readonly about?: TaskRow;
  readonly progressToken?: Json | undefined;
  notify(message: JsonObject): void;
  /** Leaves out what the caller may not use, before the rest is judged. */
  readonly sift?: (resources: readonly Json[]) => Json[];
}

interface Dispatched {
  readonly server: Server;
  readonly tool: Tool;
  readonly resolved: Resolved;
  readonly delivery: Delivery;
}

/** Each release of the semaphore takes time in proportion to this. */
const ALL_TURNS = 1000;
const TOOL_RESULTS = ['tools/call', 'tasks/result'];

/** A call to a server from its resolution to its answer, whichever door it came through. */
export class ToolCalls {
  /**
   * A move can put a link where another call's path has just been resolved. So calls with paths run side
   * by side, and one that changes a whole tree runs alone.
   */
  readonly #pathTurns = new Semaphore(ALL_TURNS);

  constructor(
    private readonly pipeline: Pipeline,
    private readonly servers: ToolServers,
    private readonly report: Report,
  ) {}

  /** One round: it ends with the result, or with the server's questions. */
  call(caller: Caller, errand: Errand): Promise<RpcOutcome> {
    return this.pipeline.patiently(caller, () => this.#inTurn(caller, errand));
  }

  /** A subscription is a read that stays open until the caller's cancellation, and each update is judged as its answer. */
  async watch(caller: Caller, call: ToolCall, changed: () => void): Promise<void> {
    const { server, resolved, delivery } = await this.#dispatch(caller, call);
    const { uri } = resolved.action.args;
    const notifications = new Notifications(this.pipeline, delivery, this.report);
    const end = (): Promise<unknown> =>
      this.pipeline.answer(delivery, { content: notificationContent({}), isLast: true, isEmpty: true });
    caller.cancellation.onCancel(
      () =>
        void notifications
          .drained()
          .then(end)
          .catch(() => undefined),
    );
    try {
      await this.servers
        .of(server)
        .watch(scalarText(uri), () => notifications.pass({ uri }, false, changed), caller.cancellation);
    } catch (error) {
      caller.cancellation.cancel(asRefusal(error, this.report));
      throw caller.cancellation.reason;
    }
  }

  #inTurn(caller: Caller, errand: Errand): Promise<RpcOutcome> {
    const tool = toolWithinCeiling(this.pipeline.policies.current.policy, caller, errand);
    if (!tool?.paths) return this.#run(caller, errand);
    const runsAlone = isChange(tool.operation) && tool.paths.reach !== 'entry';
    return this.#pathTurns.runExclusive(() => this.#run(caller, errand), runsAlone ? ALL_TURNS : 1);
  }

  async #run(caller: Caller, errand: Errand): Promise<RpcOutcome> {
    const { method, client, progressToken } = errand;
    const dispatched = await this.#dispatch(caller, errand, errand.replies);
    const { server, tool, resolved, delivery } = dispatched;
    const notifications = new Notifications(this.pipeline, delivery, this.report);
    const { args } = resolved.action;
    const inputResponses = errand.replies?.inputResponses && (args[REPLY_ARGUMENT] as JsonObject);
    let end: RoundEnd | undefined;
    try {
      end = await this.servers.of(server).call({
        tool,
        resolved,
        method,
        params: errand.params(inputResponses ? without(args, REPLY_ARGUMENT) : args),
        replies: errand.replies && { ...errand.replies, inputResponses },
        client: server.takesRoots
          ? client
          : { ...client, features: client.features.filter((each) => each !== 'roots') },
        wantsProgress: progressToken !== undefined,
        cancellation: caller.cancellation,
        notified: (message, isLoose) => {
          const wanted = wantedOf(message, errand);
          if (wanted) notifications.pass(wanted, isLoose, () => errand.notify(wanted));
        },
      });
      await notifications.drained();
      return await this.#answer(caller, errand, dispatched, end);
    } catch (error) {
      end?.drop?.();
      await notifications.drained();
      throw await this.pipeline.abandon(delivery, asRefusal(error, this.report), 'failed');
    }
  }

  async #answer(
    caller: Caller,
    errand: Errand,
    { tool, delivery }: Dispatched,
    end: RoundEnd,
  ): Promise<RpcOutcome> {
    const listed =
      'result' in end.outcome ? errand.sift?.(end.outcome.result.resources as Json[]) : undefined;
    const outcome = listed ? { result: { resources: listed } } : end.outcome;
    const questions = questionsIn(outcome);
    const task = errand.method === 'tools/call' ? startedTask(outcome) : undefined;
    const final = questions || task !== undefined ? undefined : finalOutcome(errand, outcome);
    const remember = (draft: Draft): void => {
      const { server, about } = errand;
      if (about && final) draft.set(handles.task(caller, server, about.id), { ...about, isAnswered: true });
      if (questions?.requestState !== undefined)
        draft.set(handles.state(caller, errand, questions.requestState), true);
      if (task === undefined) return;
      const key = handles.task(caller, errand.server, task);
      draft.set(key, { id: task, tool: errand.tool, args: writeJson(errand.args) });
      draft.set(handles.holder(errand.server, task), key);
    };
    const shown = await this.pipeline.answer(delivery, {
      content: toolContent(outcome, end.bytes),
      isLast: true,
      ending: final && (hasFailed(final) ? 'failed' : 'succeeded'),
      within: remember,
      isEmpty: listed?.length === 0,
      // By now the call's paths may lead elsewhere than they did when it began.
      isFromAnywhere:
        end.isLoose || (tool.paths && (errand.replies !== undefined || errand.method.startsWith('tasks/'))),
    });
    if (shown.kind === 'whole') return shown.content;
    end.drop?.();
    if (TOOL_RESULTS.includes(errand.method))
      return standInOutcome(
        questions ? { result: { isError: true } } : outcome,
        shown,
        tool.pin?.definition ?? {},
      );
    if (shown.kind === 'fitted')
      throw new Refusal('unsupported', 'Only the result of a tool can be under a contract.');
    return {
      error: withheldError('error' in outcome ? outcome.error : { code: 0, message: '' }, shown.notice),
    };
  }

  async #dispatch(caller: Caller, call: ToolCall, replies?: Replies): Promise<Dispatched> {
    const { policy, delivery, extra } = await this.pipeline.dispatchAtOnce(caller, (each) =>
      this.#resolve(each, caller, call, replies),
    );
    const server = policy.servers.get(call.server) as Server;
    return { server, tool: server.tools.get(call.tool) as Tool, resolved: extra, delivery };
  }

  async #resolve(
    policy: Policy,
    caller: Caller,
    call: ToolCall,
    replies?: Replies,
  ): Promise<Proposal<Call, Resolved>> {
    const tool = toolWithinCeiling(policy, caller, call);
    const server = policy.servers.get(call.server);
    let obstacle: Refusal | undefined;
    try {
      // Before the commit, so that a dead or changed server costs the caller nothing.
      if (tool && server) await checkPin(this.servers.of(server), tool);
    } catch (error) {
      obstacle = asRefusal(error, this.report);
    }
    const session = caller.actor.session ?? '';
    const judged = replies ? withReplies(call, replies, server) : call;
    const resolved = await resolveFully(policy, judged, (ids) => this.pipeline.contentsOf(session, ids));
    return {
      action: resolved.action,
      obstacle: obstacle ?? resolved.obstacle,
      within: (draft) => {
        const state = replies?.requestState;
        if (state === undefined || draft.get(handles.state(caller, call, state))) return resolved;
        throw new Refusal('malformed', '`requestState` was not given to you for this call.');
      },
    };
  }
}

/** The notification as the client would get it, if it has asked for such. */
function wantedOf({ method, params }: JsonObject, { client, progressToken }: Errand): JsonObject | undefined {
  if (!isObject(params)) return undefined;
  if (method === 'notifications/progress' && progressToken !== undefined)
    return rpcRequest(undefined, method, { ...params, progressToken });
  const isWanted = method === 'notifications/message' && wantsLog(client, params.level);
  return isWanted ? rpcRequest(undefined, method, params) : undefined;
}

/** Answers to a server's questions can steer a tool as its arguments do, so they are judged as one more. */
function withReplies(call: ToolCall, { inputResponses }: Replies, server: Server | undefined): ToolCall {
  if (!inputResponses) return call;
  if (Object.hasOwn(call.args, REPLY_ARGUMENT))
    throw new Refusal('malformed', `A call with an argument \`${REPLY_ARGUMENT}\` cannot be given answers.`);
  if (!server?.takesRoots && Object.values(inputResponses).some((each) => isObject(each) && 'roots' in each))
    throw new Refusal(
      'unsupported',
      "A client's roots are not passed on.",
      'The policy can set `roots` on the server.',
    );
  return { ...call, follows: 'reply', args: { ...call.args, [REPLY_ARGUMENT]: inputResponses } };
}

/** No server is started, and no turn is taken, for a call that `decide` is sure to refuse. */
function toolWithinCeiling(policy: Policy, { actor }: Caller, call: ToolCall): Tool | undefined {
  const tool = policy.servers.get(call.server)?.tools.get(call.tool);
  const ceiling = policy.agents.get(actor.name)?.ceiling;
  return tool && ceiling && permitsFor(ceiling, tool).length > 0 ? tool : undefined;
}

/** What the call came to, if this is the first word of that. */
function finalOutcome(
  { about, follows, method, client }: Errand,
  outcome: RpcOutcome,
): RpcOutcome | undefined {
  if (follows !== 'poll') return outcome;
  return about && !about.isAnswered ? outcomeOfTask(method, client.isModern, outcome) : undefined;
}
