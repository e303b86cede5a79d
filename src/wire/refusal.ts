/** Every refusal code, with the gate or rule that gives it. `docs/refusals.md` is made from this table. */
export const REFUSALS = {
  unsigned: { rule: 'signature', status: 401, meaning: 'The request has no envelope.' },
  access_denied: { rule: 'signature', status: 401, meaning: 'Cloudflare Access has not vouched for it.' },
  bad_signature: { rule: 'signature', status: 401, meaning: 'The envelope does not fit its key or request.' },
  bad_certificate: { rule: 'signature', status: 401, meaning: 'The key does not chain to the root.' },
  key_revoked: { rule: 'signature', status: 401, meaning: 'The key, or one above it, is revoked.' },
  bad_token: { rule: 'signature', status: 401, meaning: "The token is damaged, used up or another key's." },
  unknown_key: { rule: 'signature', status: 401, meaning: 'The key has not been introduced.' },
  ed25519_required: { rule: 'signature', status: 401, meaning: 'This signer may not use HS256.' },
  wrong_recipient: { rule: 'recipient', status: 401, meaning: 'The envelope is for someone else.' },
  no_grant: { rule: 'binding', status: 403, meaning: 'The signer holds no live grant of that name.' },
  stale: { rule: 'age', status: 401, meaning: 'The envelope is too old, or from the future.' },
  replayed: { rule: 'nonce', status: 409, meaning: 'The envelope has been seen before.' },
  action_repeated: { rule: 'nonce', status: 409, meaning: 'An action with this id was admitted before.' },

  halted: { rule: 'stops', status: 423, meaning: 'The agent, session or mesh is halted.' },
  paused: { rule: 'stops', status: 423, meaning: 'The agent, session or mesh is paused.' },
  off_duty: { rule: 'stops', status: 423, meaning: 'The agent is outside its working hours.' },

  quarantined: { rule: 'authority', status: 403, meaning: 'A principal has recalled the item.' },
  handoff_blocked: {
    rule: 'authority',
    status: 403,
    meaning: 'The handoff failed a check, and its task is blocked.',
  },
  handoff_partial: { rule: 'authority', status: 409, meaning: 'The handoff is of unfinished work.' },
  unknown_party: { rule: 'authority', status: 403, meaning: 'The policy does not name the signer.' },
  not_permitted: { rule: 'authority', status: 403, meaning: 'The signer lacks this right.' },
  ceiling_denied: { rule: 'authority', status: 403, meaning: "It is outside the agent's `calls` or `uses`." },
  intent_denied: { rule: 'authority', status: 403, meaning: "It is outside the session's intent." },
  grant_denied: { rule: 'authority', status: 403, meaning: 'It is outside a narrowed grant or child key.' },
  evidence_missing: {
    rule: 'authority',
    status: 403,
    meaning: 'What the intent `requires` is not on record.',
  },
  host_denied: { rule: 'authority', status: 403, meaning: "The address is outside the server's `hosts`." },
  command_denied: {
    rule: 'authority',
    status: 403,
    meaning: "It is outside the server's programs or folders.",
  },
  tool_held: { rule: 'authority', status: 403, meaning: 'An assessment holds the tool back.' },
  protected_path: { rule: 'authority', status: 403, meaning: "It would reach Firebreak's own files." },
  task_not_found: { rule: 'authority', status: 404, meaning: 'The caller has no such task.' },
  bad_reference: { rule: 'authority', status: 403, meaning: 'The reference was not given to this caller.' },
  webhook_denied: {
    rule: 'authority',
    status: 403,
    meaning: "The address is outside the owner's `webhooks`.",
  },
  unpinned: { rule: 'authority', status: 403, meaning: 'The card or tool is not pinned, or has changed.' },

  trust_too_low: {
    rule: 'trust',
    status: 403,
    meaning: "The caller is below the target's `minCallerTrust`.",
  },
  not_cleared: { rule: 'clearance', status: 403, meaning: 'The destination is not cleared for the data.' },
  seal_required: {
    rule: 'clearance',
    status: 403,
    meaning: 'Confidential or secret mail came in the clear.',
  },
  input_untrusted: {
    rule: 'labels',
    status: 403,
    meaning: "The data is below the reader's `minInputTrust`.",
  },
  contract_missed: { rule: 'labels', status: 422, meaning: 'The data does not fit its contract.' },
  would_leak: { rule: 'tool data', status: 403, meaning: 'A changed resource is not cleared for the data.' },
  would_launder: {
    rule: 'tool data',
    status: 403,
    meaning: 'A changed resource is more trusted than the data.',
  },

  cap_depth: { rule: 'caps', status: 429, meaning: 'The delegation would be too deep.' },
  cap_fan_out: { rule: 'caps', status: 429, meaning: 'The agent has called as many peers as it may.' },
  cap_changes: { rule: 'caps', status: 429, meaning: "The session's writes and executes are used up." },
  cap_messages: { rule: 'caps', status: 429, meaning: "The session's messages are used up." },
  cycle: { rule: 'caps', status: 429, meaning: 'The callee is already in this chain of delegations.' },
  inbox_full: { rule: 'caps', status: 429, meaning: "The recipient's inbox is full." },
  loop: { rule: 'caps', status: 429, meaning: 'The same call has been repeated too often.' },
  quota: { rule: 'caps', status: 429, meaning: 'A quota of refusals, bytes or open tasks is used up.' },

  approval_required: { rule: 'approval', status: 403, meaning: 'A principal must approve this call.' },
  approval_denied: { rule: 'approval', status: 403, meaning: 'A principal has denied this action.' },

  malformed: { rule: 'input', status: 400, meaning: 'The request is malformed or ambiguous.' },
  too_large: { rule: 'input', status: 413, meaning: 'The request is past a limit.' },
  unsupported: { rule: 'input', status: 400, meaning: 'Firebreak does not offer this method or version.' },
  not_found: { rule: 'input', status: 404, meaning: 'Nothing has this name or address.' },
  conflict: {
    rule: 'input',
    status: 409,
    meaning: 'The entry, handoff or tender is not as the request expects.',
  },
  bad_policy: { rule: 'input', status: 422, meaning: 'The policy or lock file has a mistake.' },
  no_key: { rule: 'input', status: 500, meaning: 'A key is missing or damaged.' },

  agent_busy: { rule: 'delivery', status: 503, meaning: 'The agent is at work under another grant.' },
  upstream_unreachable: { rule: 'delivery', status: 502, meaning: 'No connection; nothing was delivered.' },
  upstream_timeout: { rule: 'delivery', status: 504, meaning: 'No answer in time; the outcome is unknown.' },
  upstream_failed: { rule: 'delivery', status: 502, meaning: 'No valid answer; the outcome is unknown.' },
  impossible_state: { rule: 'delivery', status: 502, meaning: 'The task cannot have come to this state.' },
  bad_answer: { rule: 'delivery', status: 502, meaning: 'The answer is not signed for this request.' },
  cancelled: { rule: 'delivery', status: 499, meaning: 'The caller went away.' },
  no_sandbox: { rule: 'delivery', status: 503, meaning: 'No sandbox works here; nothing was run.' },
  store_unavailable: { rule: 'delivery', status: 503, meaning: 'The store cannot commit.' },
  draining: { rule: 'delivery', status: 503, meaning: 'The gateway is shutting down.' },
  overloaded: { rule: 'delivery', status: 503, meaning: 'Too many actions are waiting.' },
  internal: { rule: 'delivery', status: 500, meaning: 'A fault in Firebreak; its log has the cause.' },
} as const;

export type RefusalCode = keyof typeof REFUSALS;

export type RefusalDetails = Readonly<Record<string, string>>;

export type RefusalJson = {
  code: RefusalCode;
  rule: string;
  reason: string;
  remedy: string;
  details: RefusalDetails;
};

/**
 * Why something did not happen, and what would let the work go on.
 * Both texts reach models, so they hold only our own words and names from the policy.
 */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly code: RefusalCode,
    readonly reason: string,
    readonly remedy: string = '',
    readonly details: RefusalDetails = {},
  ) {
    // It is an answer and no fault. A stack trace would cost more than the decision, and a halt makes thousands.
    const { stackTraceLimit } = Error;
    const message = `Firebreak: ${code} (${REFUSALS[code].rule}). ${reason} ${remedy}`.trimEnd();
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }

  get rule(): string {
    return REFUSALS[this.code].rule;
  }

  get status(): number {
    return REFUSALS[this.code].status;
  }

  toJSON(): RefusalJson {
    const { code, rule, reason, remedy, details } = this;
    return { code, rule, reason, remedy, details };
  }

  /** Only for a value that came in a verified answer: the texts are taken as they are. */
  static fromJSON(value: unknown): Refusal | undefined {
    const { code, reason, remedy, details } = Object(value) as Partial<RefusalJson>;
    if (!isRefusalCode(code) || typeof reason !== 'string' || typeof remedy !== 'string') return undefined;
    return new Refusal(code, reason, remedy, details);
  }
}

export function isRefusalCode(value: unknown): value is RefusalCode {
  return typeof value === 'string' && Object.hasOwn(REFUSALS, value);
}

export function hasCode(error: unknown, code: RefusalCode): boolean {
  return error instanceof Refusal && error.code === code;
}

export type Report = (error: unknown) => void;

/** Anything unforeseen goes to the operator's log, and the caller learns only that it failed. */
export function asRefusal(error: unknown, report: Report): Refusal {
  if (error instanceof Refusal) return error;
  report(error);
  return new Refusal('internal', 'Firebreak failed while it handled this request.', 'Its log has the cause.');
}
