import type { Json } from '../wire/json.ts';
import { byName, lastOf } from '../wire/last-of.ts';
import type { Label } from './label.ts';
import type { Params } from './params.ts';
import type { Caps } from './policy/policy.ts';
import type { Scope } from './scope.ts';

/** A row's key, which remembers the row's type. */
export type Key<Row> = string & { readonly row?: Row };

/** What `decide` may read. Rows are never changed in place. */
export interface State {
  get<Row>(key: Key<Row>): Row | undefined;
}

/** A row to store; or, without a value, to delete. */
export interface Write {
  readonly key: string;
  readonly value: unknown;
}

export function write<Row>(key: Key<Row>, value: NoInfer<Row> | undefined): Write {
  return { key, value };
}

/** A state with changes on top, so that each step of a decision sees the steps before it. */
export class Draft implements State {
  readonly #changes = new Map<string, unknown>();

  constructor(
    private readonly base: State,
    writes: readonly Write[] = [],
  ) {
    for (const { key, value } of writes) this.#changes.set(key, value);
  }

  get<Row>(key: Key<Row>): Row | undefined {
    return this.#changes.has(key) ? (this.#changes.get(key) as Row | undefined) : this.base.get(key);
  }

  set<Row>(key: Key<Row>, value: NoInfer<Row> | undefined): void {
    this.#changes.set(key, value);
  }

  writes(): Write[] {
    const writes: Write[] = [];
    for (const [key, value] of this.#changes) writes.push({ key, value });
    return writes;
  }
}

export interface Stop {
  readonly by: string;
  readonly at: number;
  /** A pause ends by itself. A halt has no end. */
  readonly until?: number | undefined;
}

/** The stops on the whole mesh, or on one session. */
export interface Stops {
  readonly all?: Stop | undefined;
  readonly agents?: Readonly<Record<string, Stop>> | undefined;
}

export interface Usage {
  readonly changes: number;
  readonly messages: number;
  readonly openTasks: number;
  readonly bytes: number;
  readonly storedBytes: number;
}

export interface Session {
  readonly id: string;
  readonly intent: string;
  readonly principal: string;
  readonly params: Params;
  /** The label of what the principal hands in. */
  readonly input: Label;
  readonly openedAt: number;
  readonly expiresAt: number;
  readonly closedAt?: number | undefined;
  /** The intent's caps when the session opened. A later policy can lower them, but not raise them. */
  readonly caps: Caps;
  /** Caps that the principal has set since. */
  readonly extended?: Partial<Caps> | undefined;
  readonly used: Usage;
  /** By agent: whom it has given work to. */
  readonly peers: Readonly<Record<string, readonly string[]>>;
  /** By agent with `memory: session`: what it has been shown. */
  readonly labels: Readonly<Record<string, Label>>;
  readonly refusals: Readonly<Record<string, number>>;
  readonly stops?: Stops | undefined;
}

/** What outlasts sessions for one agent. */
export interface Memory {
  readonly label?: Label | undefined;
  /** Counts label resets. A grant or task from an earlier epoch has ended. */
  readonly epoch: number;
}

export const ROOT_GRANT = 'root';

export interface Grant {
  /** `slot.generation`. A slot is used again, so a grant that has ended never comes back under its id. */
  readonly id: string;
  readonly parent?: string | undefined;
  readonly holder: string;
  /** The holder before, if it came to this one by a handoff. */
  readonly handedBy?: string | undefined;
  readonly epoch: number;
  readonly depth: number;
  readonly scopes: readonly Scope[];
  readonly maxDepth?: number | undefined;
  readonly expiresAt?: number | undefined;
  /** Tasks from one parent with one scope share a grant, which ends with the last of them. */
  readonly openTasks: number;
  /** By task: when work that was mailed from beneath it expires. Such work keeps the grant open. */
  readonly mailed?: Readonly<Record<string, number>> | undefined;
}

export interface Task {
  readonly owner: string;
  readonly callee: string;
  readonly epoch: number;
  /** Set while the task is open. */
  readonly grant?: string | undefined;
  /** The owner has been given its final answer. */
  readonly isAnswered?: boolean | undefined;
  /** The door's own notes on the task, such as the callee's id for it. No rule reads them. */
  readonly link?: Json | undefined;
}

/** An event that changed an agent's label. No rule reads these: they tell a person where a label came from. */
export interface Stain {
  readonly at: number;
  readonly session: string;
  readonly sources: readonly string[];
  readonly label: Label;
}

export interface Reference {
  /** The agent or tool whose answer it stands for. */
  readonly source: string;
  readonly label: Label;
  readonly holders: readonly string[];
}

/** The latest answer of an agent or tool that the intent `requires`. */
export interface Evidence {
  /** Absent if it had no contract. */
  readonly value?: Json | undefined;
}

export const SESSIONS = 'session/';

/** All that a session owns lies under one prefix, and is deleted as one range. */
export function ownedBy(session: string): string {
  return `in/${session}/`;
}

const slotKey = (session: string, slot: string): Key<Grant> => `${ownedBy(session)}grant/${slot}`;
// Every action reads both, in turns.
const [rootSlotKey, laterSlotKey] = [lastOf(slotKey), lastOf(slotKey)];

function grantKey(session: string, id: string): Key<Grant> {
  const dot = id.indexOf('.');
  return (id === ROOT_GRANT ? rootSlotKey : laterSlotKey)(session, dot === -1 ? id : id.slice(0, dot));
}

export const keys = {
  stops: 'stops' as Key<Stops>,
  memory: byName((agent): Key<Memory> => `memory/${agent}`),
  /** Without a session: those of a lasting label. */
  stains: (agent: string, session: string | undefined): Key<readonly Stain[]> =>
    `${session === undefined ? '' : ownedBy(session)}stains/${agent}`,
  /** When a contract has lately released data from one source. */
  releases: (contract: string, source: string): Key<readonly number[]> => `releases/${contract}/${source}`,
  session: lastOf((id: string): Key<Session> => SESSIONS + id),
  grant: grantKey,
  task: lastOf((session: string, id: string): Key<Task> => `${ownedBy(session)}task/${id}`),
  reference: (session: string, id: string): Key<Reference> => `${ownedBy(session)}reference/${id}`,
  evidence: (session: string, source: string): Key<Evidence> => `${ownedBy(session)}evidence/${source}`,
};
