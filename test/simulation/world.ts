import { createCipheriv, hash } from 'node:crypto';
import { Recorder } from '../../src/gateway/audit/recorder.ts';
import { loadDataKey, provideKeys } from '../../src/keys/domain.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { Cancellation } from '../../src/transport/cancellation.ts';
import { Channel } from '../../src/transport/channel.ts';
import type { DataKey } from '../../src/wire/at-rest.ts';
import { ENVELOPE_HEADER } from '../../src/wire/envelope.ts';
import { Refusal } from '../../src/wire/refusal.ts';
import { memoryVault } from '../support/keys.ts';
import { Dice } from './dice.ts';
import { type Attempt, History, type Work } from './history.ts';
import { Machine } from './machine.ts';
import { type Marks, readMarks, secrecyIn, uncleared } from './marks.ts';
import { MemoryDatabase } from './memory-store.ts';
import { AGENTS, originOf, randomPlan, sourceOf, TOPOLOGIES } from './plan.ts';
import type { Scenario } from './run.ts';
import { Upstreams } from './upstreams.ts';

export type Counts = Record<string, Record<string, number>>;

export interface Violation {
  readonly oracle: string;
  readonly step: number;
  readonly message: string;
}

const REMEMBERED = 30;
const POOL = Buffer.alloc(16_384);

function seededRandom(seed: number): (length: number) => Buffer {
  const stream = createCipheriv('aes-256-ctr', hash('sha256', String(seed), 'buffer'), Buffer.alloc(16));
  let pool = Buffer.alloc(0);
  return (length) => {
    if (pool.length < length) pool = stream.update(POOL);
    const bytes = pool.subarray(0, length);
    pool = pool.subarray(length);
    return bytes;
  };
}

export function remember<T>(list: T[], item: T): void {
  if (list.push(item) > REMEMBERED) list.shift();
}

/** Two real gateways on one store, and all that is around them. Nothing here opens a socket or sets a timer. */
export class World {
  step = 0;
  now = Date.UTC(2030, 0, 1);
  violation: Violation | undefined;
  readonly environment;
  readonly topology: string;
  readonly hostile: string[];
  readonly history: History;
  readonly vault = memoryVault();
  readonly database = new MemoryDatabase((commit) => this.#committed(commit));
  readonly upstreams = new Upstreams(this);
  readonly machines = ['east', 'west'].map((name) => new Machine(name, this));
  readonly channels: Record<string, Channel> = {};
  dataKey: DataKey;
  /** How far the sender's clock is off for the request that is being signed. */
  #signingSkewMs = 0;

  readonly works = new Set<Work>();
  readonly endedWorks: Work[] = [];
  readonly references: { step: number; text: string; holder: Work }[] = [];
  readonly mesh = { mail: new Map(), versions: new Map(), handoffs: new Map(), tenders: new Map() };
  readonly sent: Attempt[] = [];
  readonly unanswered = new Set<Attempt>();
  readonly #byNonce = new Map<string, Attempt>();
  /** A contract's value has no room for marks, so it has a serial number that stands for its sender's. */
  readonly #serials: Marks[] = [];
  readonly #oracles;
  #recorder: Recorder;

  constructor(
    seed: number,
    readonly counts: Counts,
    scenario: Scenario,
    private readonly story?: string[],
  ) {
    const dice = new Dice(seed, -1);
    this.environment = { now: () => this.now, random: seededRandom(seed) };
    this.topology = TOPOLOGIES[seed % TOPOLOGIES.length];
    this.hostile = [dice.of(AGENTS), ...dice.some(AGENTS, 0.4)];
    this.history = new History(randomPlan(dice, this.topology));
    scenario.prepare?.(this.history.plan, dice);
    this.#oracles = Object.entries(scenario.oracles).map(([name, make]) =>
      make(this, (message) => this.fail(name, message)),
    );
  }

  async start(): Promise<void> {
    const { vault, environment, history } = this;
    const parties = [
      ...Object.keys(history.plan.principals).map((name) => ({ name, role: 'principal' })),
      ...Object.keys(history.plan.agents).map((name) => ({ name, role: 'agent' })),
    ];
    await provideKeys(vault, parties, environment);
    this.dataKey = await loadDataKey(vault, environment);
    this.#recorder = new Recorder(this.dataKey, environment);
    const skewed = { ...environment, now: () => this.now + this.#signingSkewMs };
    for (const { name } of parties) {
      const ring = await KeyRing.load(vault, name, environment);
      this.channels[name] = new Channel(ring, (to, request) => this.#carry(to.attempt, request), skewed);
    }
    await this.machines[0].start(sourceOf(history.plan));
    await this.machines[1].start();
    // So that the keys are in date for a clock that is set back.
    this.now += 3_600_000;
  }

  fail(oracle: string, message: string): void {
    this.violation ??= { oracle, step: this.step, message };
  }

  tell(line: () => string): void {
    if (!this.violation) this.story?.push(line());
  }

  count(table: string, name: string): void {
    this.counts[table] ??= {};
    this.counts[table][name] = (this.counts[table][name] ?? 0) + 1;
  }

  notify(
    event: 'committed' | 'logged' | 'stored' | 'delivered' | 'shown' | 'answered' | 'ended',
    ...about
  ): void {
    for (const oracle of this.#oracles) oracle[event]?.(...about);
  }

  serialFor(marks: Marks): number {
    return this.#serials.push(secrecyIn(marks)) - 1;
  }

  readonly marksIn = (text: string): Marks => {
    const marks = readMarks(text);
    for (const [, serial] of text.matchAll(/serial\\*":(\d+)/g)) {
      for (const mark of this.#serials[Number(serial)]) marks.add(mark);
    }
    return marks;
  };

  /** Text reaches an agent or a person, who from now on knows all that it carries. */
  show(reader: Work, text: string, approval?): void {
    const marks = approval?.isExact ? this.#released(reader, text) : this.marksIn(text);
    const news = new Set([...marks].filter((mark) => !reader.mind.has(mark)));
    if (news.size > 0) {
      this.tell(() => `  ${reader.actor} learns ${[...news].join(', ')}`);
      if (!approval) this.notify('shown', reader, news);
    }
    if (reader.actor in this.history.plan.agents) for (const mark of news) reader.mind.add(mark);
    for (const reference of text.match(/fb-ref:\w+/g) ?? [])
      remember(this.references, { step: this.step, text: reference, holder: reader });
  }

  /** A person has read this very text and released it, so it is trusted, and no more secret than its reader. */
  #released({ actor, session }: Work, text: string): string[] {
    const { clearance } = this.history.plan.agents[actor];
    const { customer } = this.history.sessions.get(session);
    return [...secrecyIn(this.marksIn(text))].filter(
      (mark) => !uncleared(new Set([mark]), clearance, customer),
    );
  }

  /** Signs a request and sends it. Moves do not wait for the answer, so requests overlap. */
  async send(work: Work, details, request): Promise<string | undefined> {
    const { step } = this;
    const { actor, session, grant, mind } = work;
    const attempt = {
      step,
      actor,
      session,
      grant,
      mind,
      marks: new Set(mind),
      action: `a${step}`,
      ...details,
    };
    Object.assign(attempt, { details, request, cancellation: new Cancellation() });
    const { machine, to = 'gateway', skewMs = 0 } = details;
    this.tell(() => `${actor} ${details.says} (${attempt.action}, via ${machine.name})`);
    remember(this.sent, attempt);
    this.unanswered.add(attempt);

    const peer = { name: to, role: 'gateway', origin: originOf(machine.name), timeoutMs: 0, attempt };
    try {
      this.#signingSkewMs = skewMs;
      const response = await this.channels[actor].send(peer, request, {
        session,
        grant,
        action: attempt.action,
      });
      if ('body' in response) return this.#hear(attempt, response.body.toString());
      for await (const events of response.events) for (const { data } of events) this.#hear(attempt, data);
    } catch (error) {
      if (!(error instanceof Refusal)) this.fail('no crash', error.stack);
      this.count('refusals without a signed answer', error.code);
    } finally {
      this.unanswered.delete(attempt);
    }
    return undefined;
  }

  #carry(attempt, signed) {
    this.#signingSkewMs = 0;
    const [, payload] = signed.headers[ENVELOPE_HEADER].split('.');
    attempt.claims = JSON.parse(Buffer.from(payload, 'base64url').toString());
    attempt.signed = attempt.tamper?.(signed) ?? signed;
    this.#byNonce.set(attempt.claims.nonce, attempt);
    return attempt.machine.handle(attempt.signed, attempt.cancellation);
  }

  #hear(attempt, text: string): string | undefined {
    if (attempt.machine.state === 'down') return undefined;
    const { refusal, error, result } = text.includes('"remedy"') ? JSON.parse(text) : {};
    const found =
      refusal ?? result?._meta?.['firebreak/refusal'] ?? error?.data?.[0]?.metadata ?? error?.data;
    this.tell(() => `  ${attempt.actor} hears of ${attempt.action}: ${found?.code ?? 'an answer'}`);
    if (found) this.count('refusals heard', found.code);
    this.show(attempt, text);
    this.notify('answered', attempt, text, found);
    return text;
  }

  #committed(commit): void {
    // What is thrown here would reach the gateway as a failure of its store.
    try {
      for (const entry of commit.records) this.#recorded(entry);
      this.notify('stored', commit);
    } catch (error) {
      this.fail('no crash', error.stack);
    }
  }

  #recorded(entry): void {
    const record = JSON.parse(entry.record);
    const facts = this.#recorder.readFacts(entry);
    const isAnswer = record.kind === 'answer';
    const attempt = isAnswer ? this.history.admitted.get(record.action) : this.#byNonce.get(facts.nonce);
    this.tell(() =>
      `  log: ${record.kind} ${record.action} ${record.outcome} ${record.code ?? ''}`.trimEnd(),
    );
    this.count(isAnswer ? 'answers' : 'actions', record.outcome);
    if (record.outcome === 'refused') this.count('refusals on record', record.code);
    if (record.approval) this.count('approvals', `${record.kind} ${record.outcome}`);
    if (attempt) this.notify('committed', record, attempt, facts);
    else if (record.actor !== 'gateway') this.fail('effects', `No one asked for ${record.action}.`);
    else this.notify('logged', record);
    this.history.apply(record, attempt, facts);
    if (record.kind === 'open' && record.outcome === 'allowed') this.#begin(record);
  }

  /** Both the principal and an attached lead can act under a session's root grant. */
  #begin({ session, actor }): void {
    const { step, intent } = this.history.sessions.get(session);
    for (const [index, name] of [actor, intent.lead].entries())
      this.works.add({ step: step + index, actor: name, session, mind: this.history.mindOf(name, session) });
  }
}
