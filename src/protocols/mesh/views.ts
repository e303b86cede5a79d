import type { Label } from '../../rules/label.ts';
import type { MailEnd } from '../../rules/mesh/mail.ts';
import type { Award, Bid } from '../../rules/mesh/tenders.ts';
import type { Chain } from '../../wire/certificate.ts';
import { digestOfJson } from '../../wire/digest.ts';
import type { Json } from '../../wire/json.ts';
import type { RefusalJson } from '../../wire/refusal.ts';
import type { Statement } from '../../wire/statement.ts';
import type { HandoffClaims } from './claims.ts';

/** What the mesh door answers. */

export interface Item {
  readonly id: string;
  readonly author: string;
  readonly label: Label;
}

export interface MailView extends Item {
  readonly session: string;
  readonly to: string;
  readonly kind: 'work' | 'data';
  readonly expiresAt: number;
  /** What the author's own words carry, before references and contracts. */
  readonly authorLabel: Label;
  /** Under a contract nothing of the author's goes on, and `fitted` stands in its place. */
  readonly statement?: Statement | undefined;
  readonly fitted?: Json | undefined;
  /** What the references that its reader may read stand for. */
  readonly contents?: Readonly<Record<string, string>> | undefined;
  readonly tender?:
    | { readonly id: string; readonly step: string; readonly rule: Award['rule']; readonly closesAt: number }
    | undefined;
  readonly grant?: string | undefined;
  readonly deliveries?: number | undefined;
  readonly state?: MailEnd | 'waiting' | undefined;
}

export interface AddressView {
  readonly mustSeal: boolean;
  /** The recipient's certificates, once it has looked into its inbox. */
  readonly chain?: Chain | undefined;
  readonly spare?: string | undefined;
}

export interface EntryView extends Item {
  readonly version: number;
  readonly statement: Statement;
}

export interface HandoffView extends EntryView {
  /** JSON text, unless the statement holds it. */
  readonly content?: string | undefined;
}

/** A handoff's content, if it is the one that its worker signed. */
export function signedContent({ content: beside }: HandoffView, claims: HandoffClaims): Json | undefined {
  const content = beside === undefined ? claims.content : JSON.parse(beside);
  return claims.contentDigest === digestOfJson(content) ? content : undefined;
}

export interface TenderView {
  readonly isClosed: boolean;
  readonly winner?: Bid | undefined;
}

export interface StopNews {
  readonly stop?: RefusalJson | undefined;
}
