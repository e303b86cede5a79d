import type { AuditRecord } from '../../protocols/admin.ts';
import type { Action, Actor } from '../../rules/action.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import type { Ruling } from '../../rules/ruling.ts';
import type { Draft } from '../../rules/state.ts';
import type { NewRecord } from '../../store/store.ts';
import type { DataKey } from '../../wire/at-rest.ts';
import { salted } from '../../wire/digest.ts';
import type { Environment } from '../../wire/environment.ts';
import { writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { RefusalJson } from '../../wire/refusal.ts';
import type { Recorded } from '../ledger.ts';
import { rows } from '../rows.ts';

/** What is kept beside a record, encrypted, until it expires. With it the decision can be made again. */
export interface Facts {
  /** Of the record's digest. Once it is gone, guessable content cannot be confirmed from the log. */
  readonly salt?: string | undefined;
  readonly nonce?: string | undefined;
  readonly keyScopes?: Actor['keyScopes'] | undefined;
  /** Absent if the request never reached `decide`. */
  readonly action?: Action | undefined;
  /** For an answer: when its reader was first shown an event of its stream. */
  readonly streamedSince?: number | undefined;
  /** For what was refused or withheld: what its actor was told, and what each rule said. */
  readonly refusal?: RefusalJson | undefined;
  readonly ruling?: Ruling | undefined;
}

export class Recorder {
  constructor(
    private readonly dataKey: DataKey,
    private readonly environment: Environment,
  ) {}

  /** The record's `digest` goes in plain, and is stored salted. */
  write(plain: AuditRecord, facts: Facts): Recorded {
    const salt = plain.digest && this.environment.random(16).toString('base64url');
    const record = JSON.stringify({ ...plain, digest: salt && salted(salt, plain.digest as string) });
    return { plain, record, facts: this.dataKey.encrypt(writeJson({ salt, ...facts }), record) };
  }

  readFacts({ record, facts }: NewRecord): Facts | undefined {
    return facts && JSON.parse(this.dataKey.decrypt(facts, record));
  }
}

/**
 * Counts a refusal against its sender's share of the log, so that no one can fill the disk with them.
 * Gives nothing if it is only counted; otherwise how many before it were.
 */
export function claimRefusalRecord(draft: Draft, sender: string, now: number): number | undefined {
  const key = rows.refusalCount(sender);
  const minute = Math.floor(now / 60_000);
  const { minute: last, count, unrecorded } = draft.get(key) ?? { minute, count: 0, unrecorded: 0 };
  const used = last === minute ? count : 0;
  const isRecorded = used < LIMITS.recordedRefusalsPerMinute;
  draft.set(key, { minute, count: used + 1, unrecorded: isRecorded ? 0 : unrecorded + 1 });
  return isRecorded ? unrecorded : undefined;
}

/** Only a name that the policy knows: any other is the caller's text. */
export function targetOf(policy: Policy, action: Action | undefined): string | undefined {
  const agent = (name: string | undefined): string | undefined => policy.agents.get(name ?? '')?.name;
  switch (action?.kind) {
    case 'delegate':
    case 'follow':
      return agent(action.callee);
    case 'call': {
      const server = policy.servers.get(action.server);
      return server?.tools.get(action.tool)?.id ?? server?.name;
    }
    case 'answer':
      return 'tool' in action.source ? action.source.tool : action.source.agent;
    case 'browse':
      return agent(action.agent) ?? policy.servers.get(action.server ?? '')?.name;
    case 'open':
      return policy.intents.get(action.intent)?.name;
    case 'stop':
    case 'resume':
    case 'reset':
      return agent(action.agent);
    case 'revoke':
      return `${action.holder.name}/${action.key}`;
    case 'invite':
      return agent(action.agent);
    case 'export':
      return policy.servers.get(action.audience)?.name;
    case 'redeem':
      return agent(action.passings.at(-1)?.from);
    case 'take':
      return agent(action.author);
    case 'mailbox':
    case 'assess':
      return action.step;
    case 'approve':
      return action.answer;
    case 'apply':
      return action.version;
    case 'inspect':
      return action.what;
    default:
      return undefined;
  }
}
