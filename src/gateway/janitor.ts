import type { AuditRecord } from '../protocols/admin.ts';
import { APPROVAL_INDEX, APPROVAL_MARKS } from '../rules/approvals/approval.ts';
import { type Key, keys, ownedBy, SESSIONS, type Session, write } from '../rules/state.ts';
import { withPrefix } from '../store/store.ts';
import { type Environment, parseSortableTime, sortableTime } from '../wire/environment.ts';
import { writeJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { TASK_HOLDERS } from './handles.ts';
import type { Ledger } from './ledger.ts';
import { type ActionRow, COMMANDS, NONCES, rows } from './rows.ts';

/** Frees what has expired. */
export class Janitor {
  constructor(
    private readonly ledger: Ledger,
    private readonly environment: Environment,
  ) {}

  /**
   * The floor is raised first, and only as far as the newest nonce that goes. A clock that jumps ahead and
   * back therefore neither reopens the window nor locks honest senders out.
   */
  async pruneNonces(): Promise<void> {
    const cutoff = this.environment.now() - LIMITS.envelopeAgeMs;
    const [newest] = await this.ledger.scan(
      { from: NONCES, to: NONCES + sortableTime(cutoff) },
      1,
      'falling',
    );
    if (!newest) return;
    const floor = parseSortableTime(newest[0].slice(NONCES.length));
    await this.#raise(rows.floor, floor);
    await this.ledger.store.expire({ rows: { from: NONCES, to: NONCES + sortableTime(floor + 1) } });
  }

  async expireOld(): Promise<void> {
    const cutoff = this.environment.now() - LIMITS.retentionMs;
    await this.#sweep<Session>(SESSIONS, async ({ id, closedAt, expiresAt }) => {
      if (Math.min(closedAt ?? expiresAt, expiresAt) >= cutoff) return false;
      // The session's row goes last, so that a crash leaves nothing that no row leads to.
      await this.ledger.store.expire({ rows: withPrefix(ownedBy(id)) });
      return true;
    });
    const isGone = async (key: Key<unknown>): Promise<boolean> => !(await this.ledger.fetch(key));
    await this.#sweep<ActionRow>(COMMANDS, async ({ at }) => at < cutoff);
    await this.#sweep<string>(APPROVAL_INDEX, (session) => isGone(keys.session(session)));
    await this.#sweep<number>(APPROVAL_MARKS, async (at) => at < cutoff);
    await this.#sweep<Key<unknown>>(TASK_HOLDERS, isGone);
    await this.#expireFacts(cutoff);
  }

  /** Before records give way to their hashes. Without it, `audit verify` takes them for removed. */
  noteArchived(before: number): Promise<void> {
    return this.#raise(rows.archived, before);
  }

  /** A row that has been written again since the scan is in use, and stays. */
  async #sweep<T>(prefix: string, isOver: (row: T) => Promise<boolean>): Promise<void> {
    for (let after: string | undefined; ; ) {
      const page = await this.ledger.scan<T>(withPrefix(prefix, after), LIMITS.pageSize);
      const over: typeof page = [];
      for (const [key, row] of page) if (await isOver(row)) over.push([key, row]);
      await this.ledger.transact({
        prefetch: over.map(([key]) => key),
        run(state) {
          const unchanged = over.filter(([key, row]) => writeJson(state.get(key)) === writeJson(row));
          return { result: undefined, writes: unchanged.map(([key]) => write(key, undefined)) };
        },
      });
      if (page.length < LIMITS.pageSize) return;
      after = page.at(-1)?.[0];
    }
  }

  async #expireFacts(cutoff: number): Promise<void> {
    for (let from = (await this.ledger.fetch(rows.factsFrom)) ?? 0; ; ) {
      const entries = await this.ledger.store.scanLog(from, LIMITS.pageSize);
      const firstKept = entries.findIndex(({ record }) => (JSON.parse(record) as AuditRecord).time >= cutoff);
      const to = from + (firstKept === -1 ? entries.length : firstKept);
      if (to === from) return;
      await this.ledger.store.expire({ facts: { from, to } });
      await this.#raise(rows.factsFrom, to);
      from = to;
    }
  }

  #raise(key: Key<number>, value: number): Promise<void> {
    return this.ledger.transact({
      run: (state) => ({ result: undefined, writes: [write(key, Math.max(state.get(key) ?? 0, value))] }),
    });
  }
}
