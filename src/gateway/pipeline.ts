import type { Content, Shown } from '../protocols/content.ts';
import type { Action, Actor, Allow, Answer, Call, Delegate, Follow, Verdict } from '../rules/action.ts';
import { decide } from '../rules/decide.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { referencesIn, substitute } from '../rules/reference.ts';
import type { Draft, State } from '../rules/state.ts';
import { BusyMap } from '../wire/busy-map.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { digest, salted } from '../wire/digest.ts';
import { type Environment, newId } from '../wire/environment.ts';
import { type Json, writeJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { merged } from '../wire/merged.ts';
import { Refusal, type RefusalCode } from '../wire/refusal.ts';
import { type Judging, judgeRequest, type Proposal } from './admission.ts';
import { awaitAnswer } from './approvals/waiting.ts';
import type { Recorder } from './audit/recorder.ts';
import type { Caller } from './caller.ts';
import { Delivery, hasContract, inDoubt, judgeAnswer, noticeOf, type Returning } from './delivery.ts';
import type { Leases } from './leases.ts';
import type { Ledger, Outcome } from './ledger.ts';
import type { Bells } from './mesh/bells.ts';
import type { Edition, Policies } from './policies.ts';
import { type RequestRows, rowsOf } from './request-rows.ts';
import { rows } from './rows.ts';

export type Resolve<A extends Action, T> = (policy: Policy) => Proposal<A, T> | Promise<Proposal<A, T>>;

export interface Admitted<A extends Action, T> {
  readonly policy: Policy;
  readonly proposal: Proposal<A, T>;
  readonly key: RequestRows['action'];
  readonly verdict: Allow;
  /** What the proposal's `within` gave. */
  readonly extra: T;
}

export interface Reply<T extends Json> {
  readonly content: Content<T>;
  /** The last piece of the response. A whole response has only this one. */
  readonly isLast: boolean;
  readonly ending?: Answer['ending'];
  readonly isEmpty?: Answer['isEmpty'];
  readonly isFromAnywhere?: Answer['isFromAnywhere'];
  readonly within?: (draft: Draft) => void;
}

/** These can end or stop work that is under way. */
const URGENT: readonly Action['kind'][] = ['stop', 'close', 'reset', 'recall', 'revoke', 'apply'];
/** With these, the upstream is known to have been given nothing. */
const UNDELIVERED: readonly RefusalCode[] = [
  'upstream_unreachable',
  'agent_busy',
  'no_sandbox',
  'webhook_denied',
  'unpinned',
];
const POLICY_CHANGED = Symbol('policy changed');

/**
 * resolve → decide → commit → deliver, and the same path back for each answer.
 * Every door goes through here, and nothing is delivered in either direction before its commit.
 */
export class Pipeline {
  /** It takes no new work at the root of a session, and lets all that is under way go on. */
  isDraining = false;
  /** Set where gateways share a store. */
  leases: Leases | undefined;
  onTripped: ((policy: Policy, actor: Actor) => void) | undefined;
  /** Is told as deliveries are about to be cut, while their grants still stand. */
  onCutting: (() => void) | undefined;
  readonly #underWay = new BusyMap<Delivery, true>();

  constructor(
    private readonly ledger: Ledger,
    readonly policies: Policies,
    private readonly recorder: Recorder,
    readonly environment: Environment,
    private readonly bells: Bells,
    private readonly onAsked: (policy: Policy, session: string, approval: string) => void,
  ) {}

  get deliveriesUnderWay(): number {
    return this.#underWay.size;
  }

  /** Resolves once the action is allowed and durable. Otherwise it throws a Refusal, which is durable too. */
  async admit<A extends Action, T = undefined>(
    caller: Caller,
    resolve: Resolve<A, T>,
  ): Promise<Admitted<A, T>> {
    for (;;) {
      const edition = this.policies.current;
      let proposal: Proposal<A, T> | Refusal;
      try {
        proposal = await resolve(edition.policy);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        proposal = error;
      }
      if (this.isDraining && isNewWork(caller, proposal)) proposal = draining();
      caller.isSpent = true;
      const own = rowsOf(caller, proposal);
      const judgement = await this.ledger.transact({
        run: (state) =>
          this.#under(edition, state, (judging) => judgeRequest(state, caller, proposal, own, judging)),
        prefetch: own.prefetch,
        fresh: own.fresh,
        isNewWork: true,
        isUrgent:
          !(proposal instanceof Refusal) &&
          (caller.actor.role === 'principal' || proposal.action.kind === 'stop') &&
          URGENT.includes(proposal.action.kind),
      });
      if (judgement === POLICY_CHANGED) await this.policies.refresh();
      else if (judgement.outcome === 'refuse') {
        const { askedContent, approval = '', refusal } = judgement;
        if (askedContent !== undefined) this.onAsked(edition.policy, caller.actor.session ?? '', approval);
        if (judgement.hasTripped) {
          this.onTripped?.(edition.policy, caller.actor);
          await this.cutStopped();
        }
        throw refusal;
      } else
        return {
          policy: edition.policy,
          proposal: proposal as Proposal<A, T>,
          key: own.action,
          verdict: judgement,
          extra: judgement.extra,
        };
    }
  }

  /** For a request that a door could not even read. It still goes through the gates, and onto the record. */
  reject(caller: Caller, refusal: Refusal): Promise<unknown> {
    return this.admit(caller, () => Promise.reject(refusal)).catch((error: unknown) => error);
  }

  /** Admits an action that goes to an agent or tool. The door must end it with `answer` or `abandon`. */
  dispatch<A extends Delegate | Call | Follow, T = undefined>(
    caller: Caller,
    resolve: Resolve<A, T>,
  ): Promise<Admitted<A, T> & { readonly delivery: Delivery }> {
    return this.patiently(caller, () => this.dispatchAtOnce(caller, resolve));
  }

  /** If the attempt is refused for want of an approval, waits for the answer and makes it once more. */
  patiently<T>(caller: Caller, attempt: () => Promise<T>): Promise<T> {
    return attempt().catch(async (error: unknown) => {
      const id = error instanceof Refusal ? error.details.approval : undefined;
      if (id === undefined) throw error;
      const { approvals } = this.policies.current.policy;
      if (!(await awaitAnswer(this.ledger, this.bells, this.environment, caller, id, approvals))) throw error;
      caller.hasWaited = true;
      return attempt();
    });
  }

  /** For a door that holds a turn meanwhile, and so must do its waiting outside it. */
  async dispatchAtOnce<A extends Delegate | Call | Follow, T = undefined>(
    caller: Caller,
    resolve: Resolve<A, T>,
  ): Promise<Admitted<A, T> & { readonly delivery: Delivery }> {
    const admitted = await this.admit(caller, resolve);
    const { proposal, key, verdict } = admitted;
    const id = proposal.id ?? caller.claims.action;
    const delivery = new Delivery(caller, proposal.action, id, key, verdict);
    this.#underWay.set(delivery, true);
    const lapse = this.leases?.lapse();
    if (lapse) caller.cancellation.cancel(lapse);
    return merged(admitted, { delivery });
  }

  /** Judges what came back, and gives what the caller may be shown of it. */
  async answer<T extends Json>(delivery: Delivery, reply: Reply<T>): Promise<Shown<T>> {
    const { content, isLast, ending, within, isEmpty, isFromAnywhere } = reply;
    const { source, isCleanUp } = delivery;
    delivery.uncountedBytes += content.bytes;
    const bytes =
      isLast || delivery.uncountedBytes >= LIMITS.uncountedStreamBytes ? delivery.uncountedBytes : 0;
    delivery.uncountedBytes -= bytes;

    const text = isLast ? content.text() : '';
    const references = 'agent' in source ? referencesIn(content.whole) : [];
    const keep = text === '' ? undefined : { id: newId(this.environment), bytes: Buffer.byteLength(text) };
    const end = isLast ? this.#completion(content.whole) : undefined;
    const verdict = await this.#return(delivery, (policy) => {
      const value = isLast && hasContract(policy, delivery) ? content.value() : undefined;
      return {
        answer: {
          kind: 'answer',
          source,
          bytes,
          references,
          value,
          ending,
          keep,
          isCleanUp,
          isEmpty,
          isFromAnywhere,
        },
        end,
        text,
        within,
      };
    });
    if (verdict.outcome === 'refuse') throw verdict.refusal;
    if (verdict.outcome === 'withhold') return { kind: 'withheld', notice: noticeOf(verdict) };
    if (!isLast && !isEmpty) delivery.streamedSince ??= this.environment.now();
    return this.show(delivery.session, content.whole, verdict);
  }

  /**
   * Records that no last answer will come. With `ending`, the task's grant ends too. Gives the refusal
   * that the caller should see: a stop's, if one cut the delivery.
   */
  async abandon(delivery: Delivery, failure: Refusal, ending: Answer['ending']): Promise<Refusal> {
    const cause = delivery.caller.cancellation.reason ?? failure;
    const end = { outcome: UNDELIVERED.includes(failure.code) ? 'undelivered' : 'unknown', cause } as const;
    const told = end.outcome === 'unknown' && delivery.key !== undefined ? inDoubt(cause) : cause;
    if (!this.#underWay.has(delivery)) return told;
    // If this commit fails too, the action's row stays as it is, and so says that its end was not seen.
    await this.#return(delivery, () => ({ answer: delivery.silence(ending), end })).catch(() => undefined);
    return told;
  }

  /** The content as its reader gets it: under its contract, or with the references that it may read filled in. */
  async show<T extends Json>(
    session: string,
    content: T,
    { fitted, opened = [] }: Allow,
  ): Promise<Exclude<Shown<T>, { kind: 'withheld' }>> {
    if (fitted !== undefined) return { kind: 'fitted', value: fitted };
    if (opened.length === 0) return { kind: 'whole', content };
    return { kind: 'whole', content: substitute(content, await this.contentsOf(session, opened)) };
  }

  async contentsOf(session: string, references: readonly string[]): Promise<Map<string, string>> {
    const contents = new Map<string, string>();
    let length = 0;
    for (const id of references) {
      const content = await this.ledger.fetch(rows.content(session, id));
      if (content !== undefined) contents.set(id, content);
      length += content?.length ?? 0;
      if (length > LIMITS.bodyBytes)
        throw new Refusal('too_large', 'With its references the message is too large.');
    }
    return contents;
  }

  /** What `decide` would say now. Nothing is admitted or recorded. */
  preview(actor: Actor, action: Action): Promise<Verdict> {
    return this.ledger.transact({
      run: (state) => ({
        result: decide(this.policies.current.policy, state, actor, action, this.environment.now()),
      }),
    });
  }

  /** Breaks off every delivery whose answer could no longer pass, and tells how many there were. */
  async cutStopped(): Promise<number> {
    this.onCutting?.();
    const refusals = await Promise.all(
      this.#underWay.keys().map(async (delivery) => {
        const verdict = await this.preview(delivery.caller.actor, delivery.silence());
        if (verdict.outcome === 'refuse') delivery.caller.cancellation.cancel(verdict.refusal);
        return verdict.outcome === 'refuse';
      }),
    );
    return refusals.filter(Boolean).length;
  }

  cutAll(refusal: Refusal): void {
    for (const { caller } of this.#underWay.keys()) caller.cancellation.cancel(refusal);
  }

  /** Puts a policy in force on the gateway's own authority, as it starts. */
  async install(edition: Edition): Promise<void> {
    const { version } = edition;
    await this.ledger.transact({
      run: (state) => {
        if (state.get(rows.policy) === version) return { result: undefined };
        const about = {
          kind: 'apply',
          actor: GATEWAY.name,
          action: newId(this.environment),
          target: version,
        };
        const record = this.recorder.write(
          { time: this.environment.now(), outcome: 'allowed', ...about, policy: version },
          {},
        );
        return { result: undefined, writes: this.policies.writesFor(edition), record };
      },
      isUrgent: true,
    });
    this.policies.adopt(edition);
  }

  #completion(output: Json): Returning['end'] {
    const plain = digest(writeJson(output));
    return {
      outcome: 'completed',
      digest: plain,
      hiddenDigest: () => salted(newId(this.environment), plain),
    };
  }

  async #return(delivery: Delivery, resolve: (policy: Policy) => Returning): Promise<Verdict> {
    for (;;) {
      const edition = this.policies.current;
      const returning = resolve(edition.policy);
      if (returning.end) this.#underWay.delete(delivery);
      const verdict = await this.ledger.transact({
        run: (state) =>
          this.#under(edition, state, (judging) => judgeAnswer(state, delivery, returning, judging)),
      });
      if (verdict !== POLICY_CHANGED) return verdict;
      await this.policies.refresh();
    }
  }

  #under<T>(
    edition: Edition,
    state: State,
    judge: (judging: Judging) => Outcome<T>,
  ): Outcome<T | typeof POLICY_CHANGED> {
    if (state.get(rows.policy) !== edition.version) return { result: POLICY_CHANGED };
    return judge({ edition, recorder: this.recorder, now: this.environment.now() });
  }
}

function isNewWork({ actor }: Caller, proposal: Proposal<Action, unknown> | Refusal): boolean {
  return (
    actor.grant === undefined &&
    !(proposal instanceof Refusal) &&
    ['call', 'delegate'].includes(proposal.action.kind)
  );
}

function draining(): Refusal {
  return new Refusal(
    'draining',
    'This gateway is shutting down, and nothing was delivered.',
    'Try again shortly.',
  );
}
