import { unsignedRefusal } from '../../src/transport/channel.ts';
import { emptyResponse, jsonResponse, refusalResponse } from '../../src/transport/message.ts';
import { Refusal } from '../../src/wire/refusal.ts';
import { type Marks, marksOf } from './marks.ts';
import { cardOf, resourceOf, toolsOf } from './plan.ts';
import type { World } from './world.ts';

/** The agents' guards and the tool servers. They take what a gateway delivers, and hold it until a move answers. */
export class Upstreams {
  readonly waiting = new Set();
  readonly unreachable = new Set<string>();
  readonly #files = new Map<string, Marks>();

  constructor(private readonly world: World) {}

  async take(machine, { name }, request, cancellation) {
    if (cancellation?.reason) throw cancellation.reason;
    if (this.unreachable.delete(name)) throw new Refusal('upstream_unreachable', `${name} is down.`);
    const arrival = { step: this.world.step, machine, name, text: request.body.toString(), cancellation };
    return name in this.world.history.plan.servers
      ? this.#atServer(arrival)
      : this.#atAgent(arrival, request);
  }

  async #atAgent(arrival, request) {
    const { world } = this;
    let authentic: ReturnType<World['channels'][string]['authenticate']>;
    try {
      authentic = world.channels[arrival.name].authenticate(request);
    } catch (refusal) {
      return unsignedRefusal(refusal, refusalResponse(refusal));
    }
    if (request.method === 'GET') return authentic.answer(jsonResponse(cardOf(arrival.name)));

    const { session, grant, action, context } = authentic.claims;
    const attempt = world.history.admitted.get(action);
    const effect = { ...arrival, rpc: JSON.parse(arrival.text), action, attempt };
    const answer = this.#hold(effect);
    if (attempt?.kind === 'delegate') {
      const work = { step: attempt.step, actor: arrival.name, session, grant, task: context.task };
      effect.work = { ...work, mind: attempt.calleeMind, depth: world.history.chainOf(work)[0].depth };
      world.show(effect.work, arrival.text, attempt.vouchedBy);
      world.works.add(effect.work);
    }
    return authentic.answer(await answer);
  }

  #atServer(arrival) {
    const rpc = JSON.parse(arrival.text);
    const answer = (result) => jsonResponse({ jsonrpc: '2.0', id: rpc.id, result });
    if (rpc.method === 'initialize') return answer({ protocolVersion: rpc.params.protocolVersion });
    if (rpc.method === 'tools/list') return answer({ tools: toolsOf(arrival.name) });
    if (rpc.method !== 'tools/call') return emptyResponse(202);

    const { name, arguments: args } = rpc.params;
    const attempt = this.world.history.admitted.get(args.action);
    const effect = { ...arrival, rpc, tool: `${arrival.name}.${name}`, args, action: args.action, attempt };
    return this.#hold({ ...effect, ...this.#run(effect) });
  }

  /** Each tool moves all the data that it could: `put` goes to `into`, and `result` goes back. */
  #run({ tool, args, text, attempt }) {
    const sent = this.world.marksIn(text);
    const resource = (place?: string) => resourceOf(this.world.history.plan, tool, place);
    const file = (path: string) => this.#files.get(path) ?? marksOf(resource(path));
    const store = (path: string, put: Marks) => {
      const result = new Set([...file(path), ...put]);
      // What a person has vouched for takes on the label of its new place.
      if (!attempt?.vouchedBy) this.#files.set(path, result);
      return { put, into: resource(path), result };
    };
    if (tool === 'files.read_text_file') return { result: new Set([...file(args.path), ...sent]) };
    if (tool === 'files.write_file') return store(args.path, sent);
    if (tool === 'files.move_file') return store(args.destination, new Set([...file(args.source), ...sent]));
    if (tool === 'crm.lookup') return { result: marksOf(resource(args.customer)) };
    return { put: sent, into: resource(), result: new Set([...marksOf(resource()), ...sent]) };
  }

  #hold(effect) {
    this.world.tell(() => `  ${effect.tool ?? effect.name} gets ${effect.action}`);
    this.world.count('effects', effect.tool ?? effect.rpc.method);
    this.world.notify('delivered', effect);
    this.waiting.add(effect);
    return new Promise((resolve, reject) => {
      Object.assign(effect, { resolve, reject });
      effect.cancellation?.onCancel((reason) => effect.reject(reason));
    });
  }
}
