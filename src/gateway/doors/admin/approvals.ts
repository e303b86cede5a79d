import { z } from 'zod';
import type { ApprovalDetail, ApprovalList, ApprovalView } from '../../../protocols/approvals.ts';
import { type Found, findApproval, mayKnowOf } from '../../../rules/approvals/answers.ts';
import { APPROVAL_INDEX, approvalKeys, hasExpired } from '../../../rules/approvals/approval.ts';
import { isLive } from '../../../rules/grants.ts';
import { clears, withParams } from '../../../rules/label.ts';
import type { Policy, Principal } from '../../../rules/policy/policy.ts';
import { provenanceOf } from '../../../rules/provenance.ts';
import { substitute } from '../../../rules/reference.ts';
import { keys } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { digest } from '../../../wire/digest.ts';
import { sortableTime } from '../../../wire/environment.ts';
import { parseJson, writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { viewOf } from '../../approvals/view.ts';
import { APPROVALS_BELL, POLL_MS } from '../../approvals/waiting.ts';
import { rows } from '../../rows.ts';
import type { Handle, Services } from '../door.ts';
import { id, readInput, runCommand } from './input.ts';

const query = z.strictObject({ session: id.optional(), known: id.optional() });

/** Those that wait; or, for one session, all that stand in it. */
export const listApprovals: Handle = async (visit) => {
  const { services, caller } = visit;
  const { session, known } = readInput(visit, query);
  const { environment } = services.pipeline;
  const { policy, principal } = await runCommand(
    visit,
    { kind: 'inspect', what: 'approvals' },
    (draft, each) => {
      if (each.principals.get(caller.actor.name)?.approves)
        draft.set(rows.approvalsWatchedAt, environment.now());
    },
  );
  for (let waitedMs = 0; ; waitedMs += POLL_MS) {
    const items = await approvalsFor(principal, policy, services, session);
    const state = digest(items.map((item) => item.id + item.state).join());
    const isDue = state !== known || waitedMs >= LIMITS.watchedForMs / 2;
    if (!isDue) await visit.services.bells.next(APPROVALS_BELL, POLL_MS);
    // A gateway that closes has cut the request by now, and its store may be gone.
    if (isDue || caller.cancellation.reason) return jsonResponse({ items, state } satisfies ApprovalList);
  }
};

async function approvalsFor(
  principal: Principal,
  policy: Policy,
  { reader, pipeline }: Services,
  only: string | undefined,
): Promise<ApprovalView[]> {
  const now = pipeline.environment.now();
  const sessions =
    only === undefined ? await sessionsAskedSince(reader, now - policy.approvals.expireMs) : [only];
  const views: ApprovalView[] = [];
  for (const sessionId of sessions) {
    const session = await reader.fetch(keys.session(sessionId));
    if (!session || !isLive(session, now)) continue;
    for (const approval of (await reader.fetch(approvalKeys.of(sessionId))) ?? []) {
      const isWanted = (only !== undefined || approval.state === 'waiting') && !hasExpired(approval, now);
      if (isWanted && mayKnowOf(principal, session, approval))
        views.push(viewOf(policy, { session, approval }));
    }
  }
  return views.sort((a, b) => a.at - b.at);
}

async function sessionsAskedSince(reader: Services['reader'], since: number): Promise<Set<string>> {
  const sessions = new Set<string>();
  for (let after = approvalKeys.index(sortableTime(since)); ; ) {
    const page = await reader.scan<string>(withPrefix(APPROVAL_INDEX, after), LIMITS.pageSize);
    for (const [key, session] of page) {
      sessions.add(session);
      after = key;
    }
    if (page.length < LIMITS.pageSize) return sessions;
  }
}

/** Indenting can make deep content a hundred times its size, and so too large to show. */
const MOST_INDENTED = 64 * 1024;

export const showApproval: Handle = async (visit) => {
  const { services, caller, captures } = visit;
  const { pipeline, reader } = services;
  const { policy, principal, extra } = await runCommand(
    visit,
    { kind: 'inspect', what: 'approval' },
    (draft, each) => {
      const asking = each.principals.get(caller.actor.name) as Principal;
      const found = findApproval(draft, asking, captures[0] ?? '', pipeline.environment.now());
      if (found instanceof Refusal) throw found;
      const { session, approval } = found;
      return { found, provenance: provenanceOf(each, draft, approval.actor, session.id, approval.at) };
    },
  );
  const { session, approval }: Found = extra.found;
  const isCleared = clears(withParams(principal.clearance, session.params), approval.label);
  const content = isCleared ? await reader.fetch(rows.askedContent(session.id, approval.id)) : undefined;
  const opened = await pipeline.contentsOf(session.id, isCleared ? (approval.asked?.opened ?? []) : []);
  return jsonResponse({
    ...viewOf(policy, extra.found),
    places: approval.places,
    fingerprint: isCleared ? approval.fingerprint : undefined,
    content:
      content && writeJson(substitute(parseJson(content), opened), content.length > MOST_INDENTED ? 0 : 2),
    provenance: extra.provenance,
    carries: approval.asked?.carries ?? [],
  } satisfies ApprovalDetail);
};
