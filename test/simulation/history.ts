import { type Marks, marksOf } from './marks.ts';
import { isChange } from './plan.ts';

/** Someone at work: a party, the authority that it names, and all that it has been shown. */
export interface Work {
  step: number;
  actor: string;
  session?: string;
  grant?: string;
  task?: string;
  depth?: number;
  mind: Marks;
}

/** One signed request, with what its sender really meant by it. */
export interface Attempt extends Work {
  kind: string;
  action: string;
  /** What the sender knew as it sent this. */
  marks: Marks;
  /** Why no gateway may ever accept it. */
  flaw?: string;
  [detail: string]: unknown;
}

/**
 * What the committed log says has been allowed so far, worked out from the plan and the senders' own
 * requests. It shares no code with `src/rules`. Oracles judge each record against it before it is applied.
 */
export class History {
  readonly sessions = new Map();
  /** By action id: the attempt that was admitted. */
  readonly admitted = new Map<string, Attempt>();
  /** By `session/agent`, either of which may be empty. */
  readonly stops = new Map();
  readonly approvals = new Map();
  readonly epochs = new Map<string, number>();
  readonly #resets = new Map<string, number>();
  readonly #revoked = new Set<string>();
  readonly #minds = new Map<string, Marks>();

  constructor(public plan) {}

  epochOf(agent: string): number {
    return this.epochs.get(agent) ?? 0;
  }

  /** An agent forgets at a reset, and with `memory: session` it keeps each session apart. */
  mindOf(name: string, session?: string): Marks {
    const agent = this.plan.agents[name];
    if (!agent) return marksOf(this.sessions.get(session)?.intent.input ?? {});
    const key = `${name} ${this.#resets.get(name)} ${agent.memory === 'session' ? session : ''}`;
    if (!this.#minds.has(key)) this.#minds.set(key, marksOf({ trust: agent.trust, ...agent.holds }));
    return this.#minds.get(key);
  }

  /** The grants from this one up to the root. */
  chainOf({ session, grant = 'root' }: Work) {
    const chain = [];
    for (let link = this.sessions.get(session)?.grants.get(grant); link; link = link.parent) chain.push(link);
    return chain;
  }

  whyNotLive(work: Work, time: number): string | undefined {
    const session = this.sessions.get(work.session);
    const chain = this.chainOf(work);
    if (chain.length === 0) return 'there is no such grant';
    const holders = chain[0].parent ? [chain[0].holder] : [chain[0].holder, session.principal];
    if (!holders.includes(work.actor)) return `the grant is ${chain[0].holder}'s`;
    if (session.isClosed || time >= session.expiresAt) return 'the session is over';
    const ended = chain.find(
      (link) => link.hasEnded || time >= link.expiresAt || link.epoch !== this.epochOf(link.holder),
    );
    return ended && `the grant of ${ended.holder} has ended`;
  }

  stopsOn(attempt: Attempt) {
    const agents = ['', attempt.callee ?? '', ...this.chainOf(attempt).map(({ holder }) => holder)];
    return agents.flatMap((agent) =>
      ['', attempt.session].flatMap((session) => this.stops.get(`${session}/${agent}`) ?? []),
    );
  }

  apply(record, attempt: Attempt | undefined, facts): void {
    if (!attempt) return;
    if (record.kind === 'answer') this.#answered(record, attempt, facts);
    else if (record.outcome === 'allowed') this.#allowed(record, attempt);
    else if (record.approval && !this.approvals.has(record.approval)) {
      const { step } = attempt;
      this.approvals.set(record.approval, { step, id: record.approval, asker: attempt, state: 'waiting' });
    }
  }

  #allowed(record, attempt): void {
    const session = this.sessions.get(record.session);
    const stopKey = `${attempt.target?.session ?? ''}/${attempt.target?.agent ?? ''}`;
    this.admitted.set(record.action, attempt);
    attempt.admittedUnder = this.plan;
    if (record.approval && attempt.kind !== 'approve') this.#redeemed(record, attempt);
    switch (attempt.kind) {
      case 'approve': {
        const { approval, actor: by, answer } = attempt;
        Object.assign(approval, {
          by,
          state: answer === 'deny' ? 'denied' : 'given',
          isExact: answer === 'once',
        });
        break;
      }
      case 'open':
        this.#opened(record, attempt);
        break;
      case 'delegate':
        this.#delegated(record, attempt, session);
        break;
      case 'receive':
        // A reset that is committed after this covers the mail too, though it is still on its way.
        if (record.kind === 'take') attempt.taken.mind = this.mindOf(attempt.actor, record.session);
        break;
      case 'data':
      case 'write':
      case 'hand off':
        session.messages += 1;
        break;
      case 'call':
        if (isChange(attempt.tool)) session.changes += 1;
        break;
      case 'cancel':
      case 'settle':
        this.#endTask(session, attempt.task);
        break;
      case 'close':
        session.isClosed = true;
        break;
      case 'extend':
        Object.assign(session.extended, attempt.caps);
        break;
      case 'stop': {
        const until = record.time + attempt.forMs;
        if (!(this.stops.get(stopKey)?.until >= until))
          this.stops.set(stopKey, { ...attempt.target, until, returnedFrom: new Set() });
        attempt.stop = this.stops.get(stopKey);
        break;
      }
      case 'resume':
        this.stops.delete(stopKey);
        break;
      case 'revoke':
        // Its grants end, and it forgets nothing.
        if (!this.#revoked.has(attempt.revokes))
          this.epochs.set(attempt.agent, this.epochOf(attempt.agent) + 1);
        this.#revoked.add(attempt.revokes);
        break;
      case 'reset':
        this.#resets.set(attempt.agent, this.epochOf(attempt.agent));
        this.epochs.set(attempt.agent, this.epochOf(attempt.agent) + 1);
        break;
      case 'apply':
        this.plan = attempt.plan;
        break;
    }
  }

  #redeemed({ approval: id }, attempt): void {
    const approval = this.approvals.get(id);
    attempt.vouchedBy = { ...approval };
    if (approval?.isExact) approval.state = 'used';
  }

  #opened({ session: id, time }, { step, actor, intent: name, customer }): void {
    const intent = this.plan.intents[name];
    const root = { holder: intent.lead, epoch: this.epochOf(intent.lead), depth: 0 };
    this.sessions.set(id, {
      step,
      id,
      name,
      intent,
      customer,
      principal: actor,
      expiresAt: time + Number.parseInt(intent.caps.ttl, 10) * 1000,
      grants: new Map([['root', root]]),
      tasks: new Map(),
      peers: new Map(),
      extended: {},
      changes: 0,
      messages: 0,
      openTasks: 0,
    });
    for (const mark of marksOf(intent.input)) this.mindOf(intent.lead, id).add(mark);
  }

  #delegated({ granted, task: id, time }, attempt, session): void {
    const { step, actor, callee, narrow } = attempt;
    const [parent] = this.chainOf(attempt);
    const isFromAgent = actor !== session.principal;
    if (!session.grants.has(granted)) {
      session.grants.set(granted, {
        holder: callee,
        parent,
        narrow,
        epoch: this.epochOf(callee),
        depth: isFromAgent ? parent.depth + 1 : 0,
        expiresAt: attempt.notAfter ?? (narrow?.ttl && time + Number.parseInt(narrow.ttl, 10) * 1000),
        tasks: new Set(),
      });
    }
    const grant = session.grants.get(granted);
    if (!grant.tasks.has(id)) {
      this.#endTask(session, id);
      grant.tasks.add(id);
      session.openTasks += 1;
    }
    session.tasks.set(id, { step, ...session.tasks.get(id), id, owner: attempt, callee, grant });
    session.messages += 1;
    if (isFromAgent) session.peers.set(actor, new Set(session.peers.get(actor)).add(callee));
    attempt.task = id;
    attempt.calleeMind = this.mindOf(callee, session.id);
  }

  #answered(record, attempt, facts): void {
    if (record.outcome === 'undelivered') this.admitted.delete(record.action);
    // A last word that the gateway has read ends the task, whatever the gateway makes of it.
    const hasEnded = facts.action.ending !== undefined || (record.digest && attempt.wasLastWord);
    if (hasEnded && attempt.callee) this.#endTask(this.sessions.get(record.session), attempt.task);
  }

  #endTask(session, id: string): void {
    const grant = session.tasks.get(id)?.grant;
    if (!grant?.tasks.delete(id)) return;
    session.openTasks -= 1;
    if (grant.tasks.size === 0) grant.hasEnded = true;
  }
}
