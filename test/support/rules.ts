import { posix } from 'node:path';
import { decide } from '../../src/rules/decide.ts';
import { requirePolicy } from '../../src/rules/policy/read.ts';
import { digestOfJson } from '../../src/wire/digest.ts';

/** The rules alone: no keys, store or network. */

export const HOST = {
  file: 'firebreak.yaml',
  folder: '/project',
  protectedPaths: ['/project/firebreak.yaml', '/home/.firebreak'],
  canonicalPath: (path) => posix.resolve('/project', path),
  isFolder: (path) => path.startsWith('/'),
};

/** A lock file that pins these agents and `server.tool`s. */
export function lockOf(names: string[]) {
  const lock = { version: 1, agents: {}, servers: {} };
  for (const [name, tool] of names.map((each) => each.split('.'))) {
    if (tool === undefined) lock.agents[name] = { digest: digestOfJson({}), guarded: true, card: {} };
    else {
      lock.servers[name] ??= { tools: {} };
      lock.servers[name].tools[tool] = { digest: digestOfJson({}), definition: {} };
    }
  }
  return JSON.stringify(lock);
}

/** Decides actions one after another, and keeps what they write. */
export class Table {
  readonly rows = new Map();
  now = Date.UTC(2027, 0, 1);
  policy;
  #ids = 0;

  constructor(
    text: string,
    private readonly pinned: string[],
  ) {
    this.apply(text);
  }

  apply(text: string) {
    this.policy = requirePolicy({ text, lock: lockOf(this.pinned) }, HOST);
  }

  newId() {
    return String(++this.#ids).padStart(41, '0');
  }

  decide(actor, action) {
    const verdict = decide(this.policy, this.rows, { keyScopes: [], ...actor }, action, this.now);
    for (const { key, value } of verdict.writes) this.rows.set(key, value);
    return { ...verdict, code: verdict.refusal?.code ?? 'allowed' };
  }

  command(action, name = 'alice') {
    return this.decide({ name, role: 'principal' }, action);
  }

  /** Opens a session, and gives its lead. */
  open(intent, params = {}) {
    const session = this.newId();
    const { refusal } = this.command({ kind: 'open', session, intent, params });
    if (refusal) throw refusal;
    return new Holder(this, { name: this.policy.intents.get(intent).lead, role: 'agent', session });
  }
}

/** An agent under one grant. */
class Holder {
  constructor(
    private readonly table: Table,
    readonly actor,
  ) {}

  /** Gives the verdict, the callee under its grant, and a way to send the callee's answer back. */
  give(callee, more = {}) {
    const task = this.table.newId();
    const action = {
      kind: 'delegate',
      callee,
      task,
      freshId: task,
      isNewTask: true,
      bytes: 1,
      references: [],
    };
    const verdict = this.table.decide(this.actor, { ...action, ...more });
    const holder = new Holder(this.table, {
      ...this.actor,
      name: callee,
      grant: verdict.grant?.id ?? 'none',
    });
    return { ...verdict, holder, answer: (gist = {}) => this.#answer({ agent: callee, task }, gist) };
  }

  /** Calls a tool; if that is allowed, its answer comes back too. */
  call(id, args = {}, references = [], gist = {}) {
    const [server, tool] = id.split('.');
    const action = { kind: 'call', server, tool, args, references, possiblePaths: [], bytes: 1 };
    const verdict = this.table.decide(this.actor, action);
    if (verdict.outcome !== 'allow') return verdict;
    return this.#answer({ tool: id, label: verdict.label, addedLabel: verdict.addedLabel }, gist);
  }

  #answer(source, gist) {
    const keep = { id: this.table.newId(), bytes: 1 };
    const answer = { kind: 'answer', source, ending: 'succeeded', bytes: 1, references: [], keep };
    return this.table.decide(this.actor, { ...answer, ...gist });
  }
}
