import { Semaphore } from 'async-mutex';
import type { RpcOutcome } from '../protocols/json-rpc.ts';
import { hasFailed, standInOutcome, toolContent } from '../protocols/mcp/tools.ts';
import type { Call } from '../rules/action.ts';
import type { Policy, Server, Tool } from '../rules/policy/policy.ts';
import { isChange, permitsFor } from '../rules/scope.ts';
import { asRefusal, type Refusal, type Report } from '../wire/refusal.ts';
import type { Proposal } from './admission.ts';
import type { Caller } from './caller.ts';
import type { Pipeline } from './pipeline.ts';
import { resolveCall, type ToolCall } from './resolve-call.ts';
import type { ToolServers } from './upstream/tool-servers.ts';

/** Each release of the semaphore takes time in proportion to this. */
const ALL_TURNS = 1000;

/** A tool call from its resolution to its answer, whichever door it came through. */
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

  call(caller: Caller, call: ToolCall): Promise<RpcOutcome> {
    return this.pipeline.patiently(caller, () => this.#inTurn(caller, call));
  }

  #inTurn(caller: Caller, call: ToolCall): Promise<RpcOutcome> {
    const tool = toolWithinCeiling(this.pipeline.policies.current.policy, caller, call);
    if (!tool?.paths) return this.#run(caller, call);
    const runsAlone = isChange(tool.operation) && tool.paths.reach !== 'entry';
    return this.#pathTurns.runExclusive(() => this.#run(caller, call), runsAlone ? ALL_TURNS : 1);
  }

  async #run(caller: Caller, call: ToolCall): Promise<RpcOutcome> {
    const { policy, proposal, delivery } = await this.pipeline.dispatchAtOnce(caller, (each) =>
      this.#resolve(each, caller, call),
    );
    const server = policy.servers.get(call.server) as Server;
    const tool = server.tools.get(call.tool) as Tool;
    try {
      const { outcome, bytes } = await this.servers
        .of(server)
        .call(tool, proposal.action.args, caller.cancellation);
      const ending = hasFailed(outcome) ? 'failed' : 'succeeded';
      const shown = await this.pipeline.answer(delivery, {
        content: toolContent(outcome, bytes),
        isLast: true,
        ending,
      });
      if (shown.kind === 'whole') return shown.content;
      return standInOutcome(outcome, shown, tool.pin?.definition ?? {});
    } catch (error) {
      throw await this.pipeline.abandon(delivery, asRefusal(error, this.report), 'failed');
    }
  }

  async #resolve(policy: Policy, caller: Caller, call: ToolCall): Promise<Proposal<Call>> {
    const tool = toolWithinCeiling(policy, caller, call);
    let obstacle: Refusal | undefined;
    try {
      // Before the commit, so that a dead or changed server costs the caller nothing.
      if (tool) await this.servers.of(policy.servers.get(call.server) as Server).checkPin(tool);
    } catch (error) {
      obstacle = asRefusal(error, this.report);
    }
    const session = caller.actor.session ?? '';
    return {
      action: await resolveCall(policy, call, (ids) => this.pipeline.contentsOf(session, ids)),
      obstacle,
    };
  }
}

/** No server is started, and no turn is taken, for a call that `decide` is sure to refuse. */
function toolWithinCeiling(policy: Policy, { actor }: Caller, call: ToolCall): Tool | undefined {
  const tool = policy.servers.get(call.server)?.tools.get(call.tool);
  const ceiling = policy.agents.get(actor.name)?.ceiling;
  return tool && ceiling && permitsFor(ceiling, tool).length > 0 ? tool : undefined;
}
