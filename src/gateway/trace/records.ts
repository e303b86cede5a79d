import type { AuditRecord } from '../../protocols/admin.ts';
import type { Policy, Tool } from '../../rules/policy/policy.ts';
import type { LogEntry, LogParts, Store } from '../../store/store.ts';
import { parseSortableTime } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Facts, Recorder } from '../audit/recorder.ts';

export interface Entry {
  readonly position: number;
  readonly record: AuditRecord;
  /** Empty once they have expired. */
  facts(): Facts;
}

/** Ids that Firebreak makes begin with their time. */
const TIMED_ID = /(?:^|\.)([0-9a-z]{9})(?:[0-9a-f]{32}|[0-9a-f]{8})$/;

/** Finds records in the log. It is in the order of time, so an id with a time in it needs no index. */
export class Records {
  constructor(
    private readonly log: Pick<Store, 'scanLog'>,
    private readonly recorder: Pick<Recorder, 'readFacts'>,
  ) {}

  async page(from: number, count: number = LIMITS.pageSize, parts?: LogParts): Promise<Entry[]> {
    return (await this.log.scanLog(from, count, parts)).map((entry) => this.#open(entry));
  }

  async at(position: number): Promise<Entry | undefined> {
    const [entry] = await this.page(position, 1);
    return entry?.position === position ? entry : undefined;
  }

  /** By position, or by the id of an action, message, task, grant, session, approval or item. */
  async find(id: string): Promise<Entry | undefined> {
    if (/^\d{1,15}$/.test(id)) return this.at(Number(id));
    const stamp = TIMED_ID.exec(id)?.[1];
    if (stamp === undefined) return this.#search(id, 0, Number.POSITIVE_INFINITY);
    const time = parseSortableTime(stamp);
    // The clock that made the id may have been ahead of the one that made the record.
    const earliest = time - LIMITS.envelopeAgeMs;
    return (
      (await this.#search(id, await this.positionAt(time), time + LIMITS.envelopeAgeMs)) ??
      this.#search(id, await this.positionAt(earliest), time)
    );
  }

  async #search(id: string, from: number, until: number): Promise<Entry | undefined> {
    for (let page = await this.log.scanLog(from, LIMITS.pageSize); page.length > 0; ) {
      for (const stored of page) {
        const entry = stored.record.includes(id) ? this.#open(stored) : undefined;
        if (entry && idsOf(entry.record).includes(id)) return entry;
      }
      const last = this.#open(page.at(-1) as LogEntry);
      page = last.record.time > until ? [] : await this.log.scanLog(last.position + 1, LIMITS.pageSize);
    }
    return undefined;
  }

  /** That of the last record before this time. */
  async positionAt(time: number): Promise<number> {
    const isBefore = async (position: number): Promise<boolean> =>
      ((await this.page(position, 1))[0]?.record.time ?? time) < time;
    let [low, high] = [0, 1];
    while (await isBefore(high)) [low, high] = [high, high * 2];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (await isBefore(middle)) low = middle;
      else high = middle;
    }
    return low;
  }

  #open(entry: LogEntry): Entry {
    let facts: Facts | undefined;
    return {
      position: entry.position,
      record: JSON.parse(entry.record),
      facts: () => (facts ??= this.recorder.readFacts(entry) ?? {}),
    };
  }
}

function idsOf({
  action,
  task,
  granted,
  approval,
  item,
  kind,
  session,
}: AuditRecord): (string | undefined)[] {
  const messageId = action.slice(action.indexOf(':') + 1);
  return [action, messageId, task, granted, approval, item, kind === 'open' ? session : undefined];
}

export function toolIn(policy: Policy, { kind, target = '' }: AuditRecord): Tool | undefined {
  const dot = target.indexOf('.');
  return kind === 'call'
    ? policy.servers.get(target.slice(0, dot))?.tools.get(target.slice(dot + 1))
    : undefined;
}
