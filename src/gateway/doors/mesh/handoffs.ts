import { z } from 'zod';
import { type HandoffClaims, handoffClaims, id } from '../../../protocols/mesh/claims.ts';
import { type HandoffView, signedContent } from '../../../protocols/mesh/views.ts';
import type { Label } from '../../../rules/label.ts';
import type { Post, Take } from '../../../rules/mesh/actions.ts';
import { prefixFor } from '../../../rules/mesh/stored.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import { type Key, ownedBy, ROOT_GRANT } from '../../../rules/state.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { newId, parseSortableTime } from '../../../wire/environment.ts';
import { parseJson } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { signerFault } from '../../../wire/revocation.ts';
import { verifyStatement } from '../../../wire/statement.ts';
import { rows } from '../../rows.ts';
import type { Handle } from '../door.ts';
import { readBody, readStatement } from './common.ts';

interface StoredHandoff extends HandoffView {
  readonly grant: string;
  readonly isComplete: boolean;
  readonly expiresAt: number;
}

const rowOf = (session: string, task: string): Key<StoredHandoff> => `${ownedBy(session)}handoff/${task}`;

const besideStatement = z.object({ content: z.string().optional() });

export const leaveHandoff: Handle = async (visit) => {
  const { services, caller, request } = visit;
  const [{ session, task, state, ttlMs }, statement] = readStatement(
    visit,
    'firebreak-handoff',
    handoffClaims,
  );
  const { content } = readBody(visit, besideStatement);
  if (content !== undefined) parseJson(Buffer.from(content));
  const { name: author, grant = ROOT_GRANT } = caller.actor;
  const item = newId(services.pipeline.environment);
  await services.pipeline.admit<Post, void>(caller, () => ({
    action: { kind: 'post', item, bytes: request.body.length, handsOff: task },
    within: (draft, { label }, now) => {
      const last = draft.get(rowOf(session, task));
      if (last?.isComplete) throw new Refusal('conflict', 'This task has a complete handoff already.');
      const version = (last?.version ?? 0) + 1;
      draft.set(rowOf(session, task), {
        id: item,
        author,
        label: label as Label,
        version,
        statement,
        content,
        grant,
        isComplete: state === 'complete',
        expiresAt: now + ttlMs,
      });
    },
  }));
  return jsonResponse({ id: item });
};

const accepting = z.strictObject({ task: id, takesPartial: z.boolean() });

export const acceptHandoff: Handle = async (visit) => {
  const { pipeline, reader, ring } = visit.services;
  const { name, session = '' } = visit.caller.actor;
  const { task, takesPartial } = readBody(visit, accepting);
  const stored = await reader.fetch(rowOf(session, task));
  if (!stored) throw new Refusal('not_found', 'This task has no handoff.');
  const { id: item, author, label, version, statement, content, expiresAt } = stored;
  const verified = verifyStatement('firebreak-handoff', statement, ring.rootKey);
  const claims = verified.claims as HandoffClaims;
  const operations = await Promise.all(
    claims.operations.map(async ({ target, action }) => {
      const { receipt } = (await reader.fetch(rows.action(session, author, action))) ?? {};
      return { target, hasReceipt: receipt?.target === target && receipt.grant === stored.grant };
    }),
  );
  const isSignatureGood =
    !signerFault(verified.signer, parseSortableTime(item), await reader.fetch(REVOCATIONS)) &&
    claims.worker === author &&
    claims.keyId === verified.signer.keyId &&
    signedContent(stored, claims) !== undefined;
  const handoff = {
    task,
    takesPartial,
    isPartial: !stored.isComplete,
    expiresAt,
    dependencies: claims.dependencies,
    operations,
    isSignatureGood,
  };
  await pipeline.admit<Take>(visit.caller, (policy) => ({
    action: {
      kind: 'take',
      session,
      item,
      author,
      label,
      handoff,
      prefix: prefixFor(policy, name, 'reads', `handoffs/${author}/`),
    },
  }));
  return jsonResponse({ id: item, author, label, version, statement, content } satisfies HandoffView);
};

const unblocking = z.strictObject({ session: id, task: id });

export const unblock: Handle = async (visit) => {
  const input = readBody(visit, unblocking);
  await visit.services.pipeline.admit(visit.caller, () => ({ action: { kind: 'unblock', ...input } }));
  return jsonResponse({});
};
