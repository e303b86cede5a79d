import type { KeyRing } from '../keys/key-ring.ts';
import type { Host } from '../rules/policy/compile.ts';
import type { Policy } from '../rules/policy/policy.ts';
import type { PolicySource } from '../rules/policy/read.ts';
import type { Store } from '../store/store.ts';
import type { Cancellation } from '../transport/cancellation.ts';
import { type Authentic, Channel, unsignedRefusal } from '../transport/channel.ts';
import type { Service } from '../transport/http-server.ts';
import {
  EMPTY_BODY,
  jsonResponse,
  type Response,
  type Send,
  type WholeResponse,
} from '../transport/message.ts';
import { inOwnProtocol } from '../transport/refusal-forms.ts';
import type { DataKey } from '../wire/at-rest.ts';
import type { Request } from '../wire/envelope.ts';
import type { Environment } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import { asRefusal, Refusal, type RefusalCode, type Report } from '../wire/refusal.ts';
import { REVOKED_GATEWAYS } from '../wire/registry.ts';
import { APPROVALS_BELL } from './approvals/waiting.ts';
import { ApprovalWebhook } from './approvals/webhook.ts';
import { Recorder } from './audit/recorder.ts';
import { Sequencer } from './audit/sequencer.ts';
import { type Caller, callerOf } from './caller.ts';
import { CALLBACKS, findSubscription, takeNotification } from './doors/a2a/notification.ts';
import { KEYS, serveKeys } from './doors/admin/public-keys.ts';
import type { Services } from './doors/door.ts';
import { Janitor } from './janitor.ts';
import { KeyStatus } from './key-status.ts';
import { Leases } from './leases.ts';
import { Ledger, type OnCommitted } from './ledger.ts';
import { Bells } from './mesh/bells.ts';
import { expireMail } from './mesh/expiry.ts';
import { RunningTasks } from './mesh/running-tasks.ts';
import { recordSetAside } from './mesh/set-aside.ts';
import { StopWatchers } from './mesh/stop-watchers.ts';
import { readPartners } from './partners.ts';

import { Pipeline } from './pipeline.ts';
import { Policies } from './policies.ts';
import { findRoute } from './routes.ts';
import { ToolCalls } from './tool-calls.ts';
import { Records } from './trace/records.ts';
import { Trails } from './trace/trails.ts';
import { Agents } from './upstream/agents.ts';
import { ToolServers } from './upstream/tool-servers.ts';
import { checkVariables, type Variables } from './upstream/variables.ts';
import { Outbox } from './webhooks/outbox.ts';
import { type LookUp, Receivers } from './webhooks/receivers.ts';

/** Everything of the outside world that a gateway touches. */
export interface GatewayParts {
  readonly store: Store;
  readonly ring: KeyRing;
  readonly dataKey: DataKey;
  readonly environment: Environment;
  readonly send: Send;
  /** Resolves the names of webhooks. Default: the system's resolver. */
  readonly lookUp?: LookUp;
  readonly host: Host;
  readonly variables: Variables;
  readonly report: Report;
  logServer(server: string, line: string): void;
  publicUrl(): string;
}

/** The gateway without sockets or timers: requests in, signed responses out. */
export class Gateway implements Service {
  readonly report: Report;
  readonly services: Services;
  readonly janitor: Janitor;
  readonly #ledger: Ledger;
  readonly #recorder: Recorder;
  readonly #channel: Channel;
  readonly #send: Send;

  constructor(parts: GatewayParts) {
    const { store, ring, dataKey, environment, send, host, variables, report, publicUrl } = parts;
    const ledger = new Ledger(store, dataKey, environment, report);
    const recorder = new Recorder(dataKey, environment);
    const webhook = new ApprovalWebhook(ledger, ring, send, variables);
    const bells = new Bells(environment, store.topics);
    const policies = new Policies(ledger, host);
    const pipeline = new Pipeline(ledger, policies, recorder, environment, bells, (...asked) => {
      bells.ring(APPROVALS_BELL);
      webhook.announce(...asked).catch(report);
    });
    pipeline.onTripped = (policy, actor) =>
      void webhook.alert(policy, actor, environment.now()).catch(report);
    const servers = new ToolServers({
      send,
      environment,
      variables,
      folder: host.folder,
      protectedPaths: host.protectedPaths,
      log: parts.logServer,
    });
    pipeline.policies.onChange((policy) => void servers.closeUnused(policy).catch(report));

    this.report = report;
    this.janitor = new Janitor(ledger, environment);
    this.#ledger = ledger;
    this.#recorder = recorder;
    this.#send = send;
    const policyNow = (): Policy => pipeline.policies.current.policy;
    const keyStatus = new KeyStatus(ledger, ring, policyNow, () => {
      for (const agent of policyNow().agents.values()) this.services.agents.doubt(agent);
    });
    this.#channel = new Channel(ring, send, environment, {
      partnerRootOf: (name) => policyNow().agents.get(name)?.partnerRoot,
      revocationsUnder: (rootKey) => keyStatus.revocationsUnder(rootKey),
    });
    this.services = {
      pipeline,
      reader: ledger,
      log: store,
      recorder,
      trails: new Trails(ledger, new Records(store, recorder), pipeline.policies),
      sequencer: new Sequencer(ledger, ring),
      agents: new Agents(this.#channel, send, environment, variables),
      outbox: new Outbox(ledger, pipeline, new Receivers(this.#channel, environment, parts.lookUp), report),
      bells,
      mailInHand: new Set(),
      runningTasks: new RunningTasks(ledger, recorder, environment, report),
      stopWatchers: new StopWatchers(ledger, bells, environment),
      servers,
      toolCalls: new ToolCalls(pipeline, servers, report),
      keyStatus,
      ring,
      variables,
      report,
      publicUrl,
    };
  }

  /** Puts this policy in force; without one, takes up the store's. */
  async start(source?: PolicySource): Promise<void> {
    const { pipeline, variables } = this.services;
    if (source) {
      const edition = pipeline.policies.compile(source);
      checkVariables(edition.policy, variables);
      if (pipeline.leases) await pipeline.policies.refuseIfReplaced(edition);
      await pipeline.install(edition);
    } else await pipeline.policies.refresh();
    await this.services.keyStatus.refresh();
  }

  /** Catches up with what another gateway has done: a new policy, or a stop. */
  async catchUp(): Promise<void> {
    await this.services.pipeline.policies.refresh();
    await this.services.keyStatus.refresh();
    await this.services.pipeline.cutStopped();
  }

  onCommitted(listener: OnCommitted): void {
    this.#ledger.onCommitted = listener;
  }

  /** From now on this gateway delivers only while it holds a lease, which the caller must keep renewing. */
  joinOthers(id: string): Leases {
    const { pipeline } = this.services;
    pipeline.leases = new Leases(id, this.#ledger, {
      catchUp: () => this.catchUp().then(() => this.services.stopWatchers.announce()),
      cutAll: (refusal) => pipeline.cutAll(refusal),
    });
    return pipeline.leases;
  }

  async readPartners(): Promise<void> {
    const { pipeline, keyStatus } = this.services;
    const { policy } = pipeline.policies.current;
    if (policy.partners.size > 0)
      await readPartners(policy, this.#ledger, this.#send).finally(() => keyStatus.refresh());
  }

  expireMail(): Promise<void> {
    return expireMail(this.#ledger, this.#recorder, this.services.pipeline.environment);
  }

  recordSetAside(sender: string, message: Uint8Array, code: RefusalCode): Promise<void> {
    const { policies, environment } = this.services.pipeline;
    // The name is the broker's word, so only one that the policy knows goes on the record.
    const { agents, principals } = policies.current.policy;
    const target = (agents.get(sender) ?? principals.get(sender))?.name;
    return recordSetAside(this.#ledger, this.#recorder, environment, { target, message, code });
  }

  async close(): Promise<void> {
    this.services.bells.close();
    await this.services.servers.closeUnused();
    await this.services.outbox.close();
    await this.#ledger.settled();
  }

  async handle(request: Request, cancellation: Cancellation): Promise<Response> {
    if (request.method === 'GET' && request.target === '/health') return jsonResponse({ status: 'ok' });
    const lapse = this.services.pipeline.leases?.lapse() ?? this.services.keyStatus.ownRevocation;
    if (lapse) return this.refuse(lapse, request);
    if (request.target.startsWith(CALLBACKS)) return takeNotification(this.services, request, cancellation);
    if (request.target === KEYS || request.target === REVOKED_GATEWAYS)
      return serveKeys(this.services, request, cancellation);
    let authentic: Authentic;
    let caller: Caller;
    try {
      authentic = this.#authenticate(request);
      caller = callerOf(authentic.sender, authentic.claims, cancellation);
    } catch (error) {
      return this.refuse(asRefusal(error, this.report), request);
    }
    return authentic.answer(await this.#serve(caller, request));
  }

  /** Refuses a request unless its head shows a certified key, or a callback's secret. */
  async recognise(head: Request): Promise<void> {
    if (head.target.startsWith(CALLBACKS)) await findSubscription(this.services, head);
    else this.#channel.signerOf(head.headers);
  }

  /** For a sender that is not known. It is told nothing about the policy, and leaves nothing in the store. */
  refuse(refusal: Refusal, request: Request): WholeResponse {
    return unsignedRefusal(refusal, inOwnProtocol(refusal, { ...request, body: EMPTY_BODY }));
  }

  #authenticate(request: Request): Authentic {
    const authentic = this.#channel.authenticate(request);
    const agent = this.services.pipeline.policies.current.policy.agents.get(authentic.sender.name);
    if (agent?.partnerRoot !== undefined && authentic.sender.role !== 'agent')
      throw new Refusal('bad_certificate', "A partner's root certifies only agents here.");
    if (agent?.signing === 'ed25519' && authentic.algorithm !== 'Ed25519') {
      throw new Refusal('ed25519_required', `${agent.name} must sign with Ed25519.`);
    }
    if (authentic.claims.time > this.services.pipeline.environment.now() + LIMITS.nonceAheadMs) {
      throw new Refusal(
        'stale',
        "The envelope is dated far ahead of the gateway's clock.",
        'Check both clocks.',
      );
    }
    return authentic;
  }

  async #serve(caller: Caller, request: Request): Promise<Response> {
    const { services } = this;
    const found = findRoute(request);
    try {
      if (!found) throw new Refusal('not_found', 'The gateway has no such route.');
      if (!found.route.roles.includes(caller.actor.role)) {
        throw new Refusal('not_permitted', `This route is not for a key of the role ${caller.actor.role}.`);
      }
      return await found.route.handle({ services, caller, request, captures: found.captures });
    } catch (error) {
      const refusal = asRefusal(error, this.report);
      const final = caller.isSpent
        ? refusal
        : asRefusal(await services.pipeline.reject(caller, refusal), this.report);
      return inOwnProtocol(final, request);
    }
  }
}
