import { Replay } from '../../rules/replay.ts';
import { readHistory } from '../history.ts';
import type { CommonOptions } from '../options.ts';
import { loadPinnedPolicy } from '../policy-file.ts';
import { counted, printResult, table } from '../terminal.ts';

interface Change {
  readonly position: number;
  readonly actor: string;
  readonly kind: string;
  readonly target: string | undefined;
  /** `allowed`, or a refusal code. */
  readonly was: string;
  readonly now: string;
}

export async function checkReplay(options: CommonOptions): Promise<void> {
  const { policy, host } = await loadPinnedPolicy(options);
  const replay = new Replay(policy);
  const result = { replayed: 0, unreadable: 0, changes: [] as Change[] };
  await readHistory(options, undefined, (record, facts, position) => {
    const { actor: name, session, grant, kind, target, time, code, outcome } = record;
    if (kind === 'expire') replay.expired(target ?? '', record.action);
    if (!facts) result.unreadable += 1;
    if (!facts?.action) return;
    const role = policy.principals.has(name) ? 'principal' : 'agent';
    const actor = { name, role, session, grant, keyScopes: facts.keyScopes ?? [] } as const;
    const verdict = replay.next({ actor, action: facts.action, id: record.action, time });
    // These say what became of a delivery, and not what was decided.
    if (verdict === undefined || outcome === 'unknown' || outcome === 'undelivered') return;
    result.replayed += 1;
    const was = code ?? 'allowed';
    const now =
      verdict === 'unknown' ? 'cannot tell' : 'refusal' in verdict ? verdict.refusal.code : 'allowed';
    if (now !== was) result.changes.push({ position, actor: name, kind, target, was, now });
  });
  printResult(options, result, ({ replayed, unreadable, changes }) =>
    [
      table(
        changes.map((each) => [
          `#${each.position}`,
          `${each.actor} ${each.kind} ${each.target ?? ''}`,
          `${each.was} → ${each.now}`,
        ]),
      ),
      `Under ${host.file}, ${changes.length} of ${counted(replayed, 'decision')} would come out otherwise.`,
      unreadable > 0
        ? `${counted(unreadable, 'record')} could not be replayed: expired, or beyond your clearance.`
        : '',
    ]
      .filter(Boolean)
      .join('\n'),
  );
}
