import { setTimeout as sleep } from 'node:timers/promises';
import type { KeyRing } from '../../keys/key-ring.ts';
import type { Actor } from '../../rules/action.ts';
import { approvalKeys } from '../../rules/approvals/approval.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import { keys } from '../../rules/state.ts';
import { discard, JSON_HEADERS, jsonBody, type Send } from '../../transport/message.ts';
import { mapValues } from '../../wire/json.ts';
import type { SignedType } from '../../wire/jws.ts';
import { LIMITS } from '../../wire/limits.ts';
import { signStatement } from '../../wire/statement.ts';
import type { Ledger } from '../ledger.ts';
import { fillVariables, type Variables } from '../upstream/variables.ts';
import { viewOf } from './view.ts';

const RETRY_AFTER_MS: readonly number[] = [1000, 5000, 25_000];

/** Tells a chat tool that an approval waits, or that a breaker has tripped. A chat tool has no clearance, so it is sent no content. */
export class ApprovalWebhook {
  constructor(
    private readonly reader: Pick<Ledger, 'fetch'>,
    private readonly ring: KeyRing,
    private readonly send: Send,
    private readonly variables: Variables,
  ) {}

  async announce(policy: Policy, sessionId: string, id: string): Promise<void> {
    const { webhook } = policy.approvals;
    if (!webhook) return;
    const session = await this.reader.fetch(keys.session(sessionId));
    const approval = (await this.reader.fetch(approvalKeys.of(sessionId)))?.find((each) => each.id === id);
    if (!session || !approval) return;

    const view = viewOf(policy, { session, approval });
    const text = `${view.actor} → ${view.target} waits for ${view.approvers.join(' or ')}: \`firebreak approve ${id}\``;
    return this.#post(webhook, text, 'firebreak-approval-request', view);
  }

  async alert({ approvals: { webhook } }: Policy, { name, session }: Actor, time: number): Promise<void> {
    const text = `${name} was refused so often in session ${session} that its breaker has paused it there.`;
    if (webhook)
      await this.#post(webhook, text, 'firebreak-alert', { alert: 'breaker', actor: name, session, time });
  }

  async #post(
    webhook: NonNullable<Policy['approvals']['webhook']>,
    text: string,
    type: SignedType,
    claims: object,
  ): Promise<void> {
    const { signer, certified } = await this.ring.current();
    const body = jsonBody({ text, ...signStatement(type, claims, signer, certified.chain) });
    const fill = (text: string): string => fillVariables(text, this.variables);
    const url = new URL(fill(webhook.url));
    const headers = { ...mapValues(webhook.headers, fill), ...JSON_HEADERS };
    const post = async (): Promise<void> => {
      const response = await this.send(
        { origin: url.origin, name: 'The approvals webhook', timeoutMs: LIMITS.connectMs },
        { method: 'POST', target: url.pathname + url.search, headers, body },
      );
      discard(response);
      if (response.status >= 300) throw new Error(`The approvals webhook answered HTTP ${response.status}.`);
    };
    let attempt = post();
    for (const delayMs of RETRY_AFTER_MS) {
      attempt = attempt.catch(() => sleep(delayMs, undefined, { ref: false }).then(post));
    }
    return attempt;
  }
}
