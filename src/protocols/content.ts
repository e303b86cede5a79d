import { type Json, parseJson } from '../wire/json.ts';

/** What one party says to another, whatever the protocol. */
export interface Content<T extends Json = Json> {
  /** All of it, as it would be delivered. */
  readonly whole: T;
  readonly bytes: number;
  /** Its one structured value, if it has exactly one: what a contract is tried on. */
  value(): Json | undefined;
  /** Its text: what a reference to it stands for. */
  text(): string;
}

/** What a reader gets in place of content that it may not be shown as it is. */
export type StandIn =
  { readonly kind: 'fitted'; readonly value: Json } | { readonly kind: 'withheld'; readonly notice: string };

export type Shown<T extends Json = Json> = { readonly kind: 'whole'; readonly content: T } | StandIn;

const FENCE = '```';

/** Models often wrap JSON in a code fence. Any other text around it makes it prose. */
export function jsonInText(text: string): Json | undefined {
  let bare = text.trim();
  if (bare.startsWith(FENCE) && bare.endsWith(FENCE))
    bare = bare.slice(FENCE.length, -FENCE.length).replace(/^json/i, '');
  try {
    return parseJson(bare);
  } catch {
    return undefined;
  }
}
