import { dirname } from 'node:path';
import type { AuditRecord } from '../../protocols/admin.ts';
import { textsIn } from '../../rules/places.ts';
import type { Policy, Tool } from '../../rules/policy/policy.ts';
import { isChange } from '../../rules/scope.ts';
import { type Key, ownedBy, type Write, write } from '../../rules/state.ts';
import type { Passing } from '../../rules/tokens.ts';
import { withPrefix } from '../../store/store.ts';
import { digest } from '../../wire/digest.ts';
import { sortableTime } from '../../wire/environment.ts';
import type { Ledger } from '../ledger.ts';
import type { Policies } from '../policies.ts';
import { type Entry, type Records, toolIn } from './records.ts';

const INDEXED = 'trails-to' as Key<number>;
const RECORDS_AT_ONCE = 5000;
const PAGE = 250;
const ROWS_AT_ONCE = 20;

/** What a trail can be of. */
export const subjects = {
  /** An agent with shared memory carries what it has read into every session. */
  agent: (policy: Policy, name: string, session: string): string =>
    policy.agents.get(name)?.memory === 'shared'
      ? `trail/agent/${name}/`
      : `${ownedBy(session)}trail/${name}/`,
  /** Keys are not encrypted, so many paths share each one, and a guess at a path cannot be confirmed. */
  path: (path: string): string => `trail/path/${digest(path).slice(0, 3)}/`,
  /** Calls that name anything beneath a folder. */
  folder: (path: string): string => `trail/folder/${digest(path).slice(0, 3)}/`,
  /** Reads from a server whose tools name no paths. */
  server: (name: string): string => `trail/server/${name}/`,
  item: (id: string): string => `trail/item/${id}/`,
};

export function pathsIn(policy: Policy, entry: Entry, which?: 'changes'): string[] {
  const tool = toolIn(policy, entry.record);
  const action = tool?.paths && entry.facts().action;
  return action?.kind === 'call'
    ? textsIn(action.args, (which ? tool?.paths?.[which] : tool?.pathArguments) ?? [])
    : [];
}

/** Such as a move or a command. */
export function changesTrees(tool: Tool | undefined): boolean {
  return tool?.paths !== undefined && isChange(tool.operation) && tool.paths.reach !== 'entry';
}

/** From the nearest up to the root. */
export function foldersAround(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAround(folder)];
}

/** The positions in the log that concern one agent, file or item. It follows the commits, and holds none of them up. */
export class Trails {
  constructor(
    private readonly ledger: Ledger,
    readonly records: Records,
    private readonly policies: Policies,
  ) {}

  async advance(): Promise<void> {
    for (;;) {
      const from = (await this.ledger.fetch(INDEXED)) ?? 0;
      const trails = new Map<string, number[]>();
      const next = await this.#gather(from, trails);
      if (next === from) return;
      const last = next - 1;
      const writes: Write[] = [...trails].map(([subject, value]) => ({
        key: subject + sortableTime(last),
        value,
      }));
      writes.push(write(INDEXED, next));
      // Another gateway may have got there first.
      await this.ledger.transact({
        run: (state) => ({ result: undefined, writes: (state.get(INDEXED) ?? 0) === from ? writes : [] }),
      });
      if (next - from < RECORDS_AT_ONCE) return;
    }
  }

  /** Gives the position that it came to. Pages are short, so that they die young and hold up no request. */
  async #gather(from: number, trails: Map<string, number[]>): Promise<number> {
    const { policy } = this.policies.current;
    let next = from;
    for (let isFull = true; isFull && next - from < RECORDS_AT_ONCE; ) {
      let page = await this.records.page(next, PAGE, 'records');
      if (page.some(({ record }) => needsFacts(policy, record))) page = await this.records.page(next, PAGE);
      for (const entry of page) {
        for (const subject of subjectsOf(policy, entry)) {
          const trail = trails.get(subject);
          if (!trail) trails.set(subject, [entry.position]);
          else if (trail.at(-1) !== entry.position) trail.push(entry.position);
        }
        next = entry.position + 1;
      }
      isFull = page.length === PAGE;
      await new Promise(setImmediate);
    }
    return next;
  }

  async *after(subject: string, position: number): AsyncGenerator<Entry> {
    for (let key = subject + sortableTime(position); ; ) {
      const rows = await this.ledger.scan<number[]>(withPrefix(subject, key), ROWS_AT_ONCE);
      for (const [found, positions] of rows) {
        key = found;
        for (const each of positions.filter((later) => later > position)) {
          const entry = await this.records.at(each);
          if (entry) yield entry;
        }
      }
      if (rows.length < ROWS_AT_ONCE) return;
    }
  }
}

/** Each step by which a token came to the agent that redeemed it. */
export function passingsIn(entry: Entry): readonly Passing[] {
  const { record } = entry;
  const action = record.kind === 'redeem' && record.outcome === 'allowed' ? entry.facts().action : undefined;
  return action?.kind === 'redeem' ? action.passings : [];
}

function needsFacts(policy: Policy, record: AuditRecord): boolean {
  return record.kind === 'redeem' || toolIn(policy, record)?.paths !== undefined;
}

function subjectsOf(policy: Policy, entry: Entry): string[] {
  const { kind, actor, target = '', session, item, outcome } = entry.record;
  const isWork = session !== undefined && kind !== 'browse' && kind !== 'inspect';
  const agents = isWork || kind === 'reset' ? [actor, target].filter((name) => policy.agents.has(name)) : [];
  for (const { from } of passingsIn(entry)) agents.push(from);
  const found = agents.map((name) => subjects.agent(policy, name, session ?? ''));
  if (item !== undefined) found.push(subjects.item(item));
  const tool = outcome === 'allowed' ? toolIn(policy, entry.record) : undefined;
  if (!tool) return found;
  if (!tool.paths) return isChange(tool.operation) ? found : [...found, subjects.server(tool.server)];
  const paths = pathsIn(policy, entry);
  const folders = [...new Set(paths.flatMap(foldersAround))];
  return [...found, ...paths.map(subjects.path), ...folders.map(subjects.folder)];
}
