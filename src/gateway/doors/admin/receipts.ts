import { z } from 'zod';
import type { ListedReceipt, Page } from '../../../protocols/admin.ts';
import { clears } from '../../../rules/label.ts';
import type { Policy, Principal } from '../../../rules/policy/policy.ts';
import { ownedBy } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { signReceipt } from '../../../wire/receipt.ts';
import type { ActionRow } from '../../rows.ts';
import type { Handle } from '../door.ts';
import { readInput, runCommand } from './input.ts';

/** The receipts of a session's completed actions, for as long as its state is kept. */
export const listReceipts: Handle = async (visit) => {
  const [session = ''] = visit.captures;
  const { after } = readInput(visit, z.strictObject({ after: z.string().optional() }));
  const { policy, principal } = await runCommand(visit, { kind: 'inspect', what: 'receipts', session });
  const { reader, ring } = visit.services;
  const prefix = `${ownedBy(session)}action/`;
  const page = await reader.scan<ActionRow>(withPrefix(prefix, after && prefix + after), LIMITS.pageSize);
  const { signer, certified } = await ring.current();
  const items = page.flatMap(([key, { receipt: facts }]): ListedReceipt[] => {
    if (!facts) return [];
    const actor = key.slice(prefix.length, key.indexOf('/', prefix.length));
    const action = key.slice(prefix.length + actor.length + 1);
    if (!mayConfirm(policy, principal, actor)) return [{ actor, action }];
    return [
      { actor, action, receipt: signReceipt({ action, session, actor, ...facts }, signer, certified.chain) },
    ];
  });
  const next = page.length === LIMITS.pageSize ? page.at(-1)?.[0].slice(prefix.length) : undefined;
  return jsonResponse({ items, next } satisfies Page<ListedReceipt>);
};

/** A receipt's digests would confirm a guess at what its actor sent and was shown. */
function mayConfirm({ agents, principals }: Policy, { clearance }: Principal, actor: string): boolean {
  const agent = agents.get(actor);
  const known = agent ? [agent.clearance, agent.startLabel] : [principals.get(actor)?.clearance];
  return known.every((secrecy) => secrecy !== undefined && clears(clearance, secrecy));
}
