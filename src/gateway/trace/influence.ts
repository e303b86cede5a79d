import { join, relative } from 'node:path';
import { isNoWorse } from '../../rules/approvals/approval.ts';
import type { Label } from '../../rules/label.ts';
import { isWithin } from '../../rules/pattern.ts';
import type { Policy, Tool } from '../../rules/policy/policy.ts';
import { isChange } from '../../rules/scope.ts';
import { LIMITS } from '../../wire/limits.ts';
import { type Entry, toolIn } from './records.ts';
import { changesTrees, foldersAround, passingsIn, pathsIn, subjects, type Trails } from './trails.ts';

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
  readonly references = new Map<string, { readonly session: string; readonly id: string }>();
  /** The events by which an agent was shown it. */
  readonly readings: { readonly agent: string; readonly entry: Entry }[] = [];
  readonly #walkedFrom = new Map<string, number>();
  readonly #done = new Set<string>();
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

  /** One event can carry several things on, such as two references or two files. It is new once for each. */
  #note(entry: Entry, cause: Entry, carried = ''): boolean {
    if (!this.events.has(entry.position)) this.events.set(entry.position, { entry, because: cause.position });
    const key = `${entry.position} ${carried}`;
    return !this.#done.has(key) && Boolean(this.#done.add(key));
  }

  /** Who or what got this event's content. */
  #spread(entry: Entry, held?: Held): void {
    const { kind, outcome, actor, target = '', session = '', label, item, approval } = entry.record;
    const { action, streamedSince } = entry.facts();
    if (outcome === 'withheld' && action?.kind === 'answer' && action.keep && label) {
      this.references.set(action.keep.id, { session, id: action.keep.id });
      this.#holds(actor, { id: action.keep.id, label }, entry);
    }
    if (streamedSince !== undefined) this.#pending.push(() => this.#followStream(entry, streamedSince));
    if (outcome !== 'allowed' && outcome !== 'completed') return;
    this.#followChanges(entry);
    // Reading an item does not taint it, and mail has one reader, whose label changes as it is sent.
    if (kind === 'post' && item !== undefined) this.#pending.push(() => this.#followItem(item, entry));

    for (const { to } of passingsIn(entry)) this.#reads(to, entry);
    const reader = {
      delegate: target,
      answer: actor,
      take: actor,
      open: this.policy.intents.get(target)?.lead,
    }[kind];
    const isUnderContract = action !== undefined && 'value' in action && action.value !== undefined;
    if (reader === undefined || isUnderContract) return;
    // An approved message has a better label than the references that it opens.
    const isUnread = held && label && approval === undefined && !isNoWorse(held.label, label);
    if (isUnread) this.#holds(reader, held, entry);
    else this.#reads(reader, entry);
  }

  /** Most events of a stream leave no record, so its reader counts as shown all of it from its first event on. */
  async #followStream(end: Entry, since: number): Promise<void> {
    const began = await this.trails.records.positionAt(since);
    const cause = this.events.get(end.position)?.because ?? 0;
    this.#reads(end.record.actor, end, Math.min(Math.max(began, cause), end.position));
  }

  #reads(agent: string, cause: Entry, position: number = cause.position): void {
    if (!this.policy.agents.has(agent)) return;
    this.readings.push({ agent, entry: cause });
    this.#walk(agent, '', { position, record: cause.record }, (entry) => {
      const isOnlyReading = entry.record.kind === 'take' || entry.record.kind === 'mailbox';
      if (!isOnlyReading && this.#note(entry, cause)) this.#spread(entry);
    });
  }

  #holds(agent: string, held: Held, cause: Entry): void {
    this.#walk(agent, held.id, cause, (entry) => {
      const { action } = entry.facts();
      const references = action && 'references' in action ? action.references : [];
      const isPassed = references.some((each) => (typeof each === 'string' ? each : each.id) === held.id);
      if (!isPassed || !this.#note(entry, cause, held.id)) return;
      this.#spread(entry, held);
      // The tool was given the data, so its answer may hold it.
      if (entry.record.kind === 'call') this.#pending.push(() => this.#followAnswer(entry));
    });
  }

  /** Visits all that an agent does and answers after an event. */
  #walk(
    agent: string,
    purpose: string,
    { position, record }: Omit<Entry, 'facts'>,
    visit: (entry: Entry) => unknown,
  ): void {
    const subject = subjects.agent(this.policy, agent, record.session ?? '');
    this.#pending.push(async () => {
      for await (const entry of this.#unwalked(subject, purpose, { position })) {
        const { kind, actor, target, outcome } = entry.record;
        if (kind === 'reset' && outcome === 'allowed') return void this.#walkedFrom.delete(subject + purpose);
        const hasGiven = passingsIn(entry).some(({ from }) => from === agent);
        if (hasGiven || (kind === 'answer' ? target : actor) === agent) visit(entry);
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

  #followChanges(call: Entry): void {
    const tool = toolIn(this.policy, call.record);
    if (!tool || !isChange(tool.operation)) return;
    if (!tool.paths) this.#pending.push(() => this.#followServer(tool.server, call));
    for (const path of pathsIn(this.policy, call, 'changes')) {
      this.#pending.push(() => this.#followFile(path, call));
      if (changesTrees(tool)) this.#pending.push(() => this.#followFolder(path, call));
    }
  }

  /** Those who later read or moved the file, or a folder around it. */
  async #followFile(file: string, cause: Entry): Promise<void> {
    for (const path of [file, ...foldersAround(file)]) {
      for await (const entry of this.trails.after(subjects.path(path), cause.position)) {
        if (this.isCut) return;
        const tool = toolIn(this.policy, entry.record);
        const reaches = path === file || (tool?.paths?.reach !== 'entry' && tool?.paths?.reach !== 'names');
        if (!reaches || onlyWrites(tool) || !pathsIn(this.policy, entry).includes(path)) continue;
        if (!this.#note(entry, cause, file)) continue;
        this.#isReadBy(entry, cause);
        // A folder that moves takes the file along.
        for (const folder of path === file ? [] : pathsIn(this.policy, entry, 'changes')) {
          if (folder !== path)
            this.#pending.push(() => this.#followFile(join(folder, relative(path, file)), entry));
        }
      }
    }
  }

  /** Which files a command has written is not known, so it is taken to have written all that it could. */
  async #followFolder(folder: string, cause: Entry): Promise<void> {
    for await (const entry of this.#unwalked(subjects.folder(folder), folder, cause)) {
      const isBeneath = pathsIn(this.policy, entry).some((path) => isWithin(path, folder));
      if (isBeneath && !onlyWrites(toolIn(this.policy, entry.record))) this.#isReadBy(entry, cause);
    }
  }

  /** Where in a server the data went is not known, so any later read may have brought it out. */
  async #followServer(server: string, cause: Entry): Promise<void> {
    for await (const entry of this.#unwalked(subjects.server(server), '', cause))
      this.#isReadBy(entry, cause);
  }

  #isReadBy(call: Entry, cause: Entry): void {
    if (this.#note(call, cause)) this.#spread(call);
    if (this.#note(call, cause, 'its answer')) this.#pending.push(() => this.#followAnswer(call));
  }

  /** A trail after an event. No stretch of it is walked twice for one purpose. */
  async *#unwalked(
    subject: string,
    purpose: string,
    { position }: Pick<Entry, 'position'>,
  ): AsyncGenerator<Entry> {
    const until = this.#walkedFrom.get(subject + purpose) ?? Number.POSITIVE_INFINITY;
    if (until <= position) return;
    this.#walkedFrom.set(subject + purpose, position);
    for await (const entry of this.trails.after(subject, position)) {
      if (this.isCut || entry.position > until) return;
      yield entry;
    }
  }

  async #followItem(item: string, cause: Entry): Promise<void> {
    for await (const entry of this.trails.after(subjects.item(item), cause.position)) {
      if (this.isCut) return;
      if (this.#note(entry, cause)) this.#spread(entry);
    }
  }
}

function onlyWrites(tool: Tool | undefined): boolean {
  return tool !== undefined && isChange(tool.operation) && tool.paths?.reach === 'entry';
}
