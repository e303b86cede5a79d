import { dirname } from 'node:path';
import { isNoWorse } from '../../rules/approvals/approval.ts';
import type { Label } from '../../rules/label.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import { isChange } from '../../rules/scope.ts';
import { LIMITS } from '../../wire/limits.ts';
import { type Entry, toolIn } from './records.ts';
import { pathsIn, subjects, type Trails } from './trails.ts';

interface Held {
  readonly id: string;
  readonly label: Label;
}

/**
 * All that came of one event. As with labels, whatever an agent does after it was shown something counts as
 * influenced by it. A contract ends the trail.
 */
export class Influence {
  /** By position: each event, and the position of the one that led to it. */
  readonly events = new Map<number, { readonly entry: Entry; readonly because: number }>();
  readonly references: { readonly session: string; readonly id: string }[] = [];
  /** The events by which an agent was shown it. */
  readonly readings: { readonly agent: string; readonly entry: Entry }[] = [];
  readonly #walkedFrom = new Map<string, number>();
  readonly #pending: (() => Promise<void>)[] = [];

  private constructor(
    private readonly policy: Policy,
    private readonly trails: Trails,
  ) {}

  static async of(policy: Policy, trails: Trails, origin: Entry): Promise<Influence> {
    const influence = new Influence(policy, trails);
    influence.#spread(origin);
    if (origin.record.kind === 'call') influence.#pending.push(() => influence.#followAnswer(origin));
    for (const step of influence.#pending) if (!influence.isCut) await step();
    return influence;
  }

  get isCut(): boolean {
    return this.events.size >= LIMITS.tracedEvents;
  }

  #note(entry: Entry, cause: Entry): boolean {
    const isNew = !this.events.has(entry.position);
    if (isNew) this.events.set(entry.position, { entry, because: cause.position });
    return isNew;
  }

  /** Who or what got this event's content. */
  #spread(entry: Entry, held?: Held): void {
    const { kind, outcome, actor, target = '', session = '', label, item } = entry.record;
    const { action } = entry.facts();
    if (outcome === 'withheld' && action?.kind === 'answer' && action.keep && label) {
      this.references.push({ session, id: action.keep.id });
      this.#holds(actor, { id: action.keep.id, label }, entry);
    }
    if (outcome !== 'allowed' && outcome !== 'completed') return;
    for (const path of pathsIn(this.policy, entry, 'changes'))
      this.#pending.push(() => this.#followFile(path, entry));
    if (item !== undefined) this.#pending.push(() => this.#followItem(item, entry));

    const reader = { delegate: target, answer: actor, open: this.policy.intents.get(target)?.lead }[kind];
    const isUnderContract = action !== undefined && 'value' in action && action.value !== undefined;
    if (reader === undefined || isUnderContract) return;
    if (held && label && !isNoWorse(held.label, label)) this.#holds(reader, held, entry);
    else this.#reads(reader, entry);
  }

  #reads(agent: string, cause: Entry): void {
    if (!this.policy.agents.has(agent)) return;
    this.readings.push({ agent, entry: cause });
    this.#walk(agent, '', cause, (entry) => this.#note(entry, cause) && this.#spread(entry));
  }

  #holds(agent: string, held: Held, cause: Entry): void {
    this.#walk(agent, held.id, cause, (entry) => {
      const { action } = entry.facts();
      const references = action && 'references' in action ? action.references : [];
      const isPassed = references.some((each) => (typeof each === 'string' ? each : each.id) === held.id);
      if (isPassed && this.#note(entry, cause)) this.#spread(entry, held);
    });
  }

  /** Visits all that an agent does and answers after an event. No stretch of a trail is walked twice. */
  #walk(agent: string, purpose: string, { position, record }: Entry, visit: (entry: Entry) => unknown): void {
    const subject = subjects.agent(this.policy, agent, record.session ?? '');
    const until = this.#walkedFrom.get(subject + purpose) ?? Number.POSITIVE_INFINITY;
    if (until <= position) return;
    this.#walkedFrom.set(subject + purpose, position);
    this.#pending.push(async () => {
      for await (const entry of this.trails.after(subject, position)) {
        const { kind, actor, target, outcome } = entry.record;
        if (this.isCut || entry.position > until) return;
        if (kind === 'reset' && outcome === 'allowed') return void this.#walkedFrom.delete(subject + purpose);
        if ((kind === 'answer' ? target : actor) === agent) visit(entry);
      }
    });
  }

  async #followAnswer(call: Entry): Promise<void> {
    const { actor, session = '', action } = call.record;
    if (call.record.outcome !== 'allowed') return;
    for await (const entry of this.trails.after(subjects.agent(this.policy, actor, session), call.position)) {
      if (entry.record.kind !== 'answer' || entry.record.action !== action) continue;
      if (this.#note(entry, call)) this.#spread(entry);
      if (entry.record.outcome !== 'allowed') return;
    }
  }

  /** Those who later read or moved the file, or a folder around it. */
  async #followFile(file: string, cause: Entry): Promise<void> {
    for (let path = file, last = ''; path !== last; last = path, path = dirname(path)) {
      for await (const entry of this.trails.after(subjects.path(path), cause.position)) {
        if (this.isCut) return;
        const tool = toolIn(this.policy, entry.record);
        const reaches = path === file || (tool?.paths?.reach !== 'entry' && tool?.paths?.reach !== 'names');
        const onlyWrites = tool && isChange(tool.operation) && tool.paths?.reach === 'entry';
        if (
          !reaches ||
          onlyWrites ||
          !pathsIn(this.policy, entry).includes(path) ||
          !this.#note(entry, cause)
        )
          continue;
        this.#spread(entry);
        this.#pending.push(() => this.#followAnswer(entry));
      }
    }
  }

  async #followItem(item: string, cause: Entry): Promise<void> {
    for await (const entry of this.trails.after(subjects.item(item), cause.position)) {
      const { outcome, actor } = entry.record;
      if (this.#note(entry, cause) && outcome !== 'refused' && outcome !== 'withheld')
        this.#reads(actor, entry);
    }
  }
}
