import { bindParams, type Params } from './params.ts';

export const TRUSTS = ['low', 'medium', 'high'] as const;
export const TIERS = ['public', 'internal', 'confidential', 'secret'] as const;

export type Trust = (typeof TRUSTS)[number];
export type Tier = (typeof TIERS)[number];

/** How secret data is; or, as a clearance, how secret it may be. */
export type Secrecy = { readonly tier: Tier; readonly tags: readonly string[] };

export type Label = Secrecy & { readonly trust: Trust };

/** Joining with this label changes nothing. */
export const UNSTAINED: Label = { trust: 'high', tier: 'public', tags: [] };

export function trustReaches(trust: Trust, least: Trust): boolean {
  return TRUSTS.indexOf(trust) >= TRUSTS.indexOf(least);
}

export function tierWithin(tier: Tier, most: Tier): boolean {
  return TIERS.indexOf(tier) <= TIERS.indexOf(most);
}

/** The lower trust, the higher tier and all tags. Gives `a` itself when `b` adds nothing to it. */
export function join(a: Label, b: Label): Label {
  const trust = trustReaches(b.trust, a.trust) ? a.trust : b.trust;
  const tier = tierWithin(b.tier, a.tier) ? a.tier : b.tier;
  const newTags = tagsBeyond(a.tags, b.tags);
  if (trust === a.trust && tier === a.tier && newTags.length === 0) return a;
  return { trust, tier, tags: [...a.tags, ...newTags].sort() };
}

function tagsBeyond(known: readonly string[], tags: readonly string[]): readonly string[] {
  return tags.length === 0 ? tags : tags.filter((tag) => !known.includes(tag));
}

export function joinAll(first: Label, others: readonly { readonly label: Label }[]): Label {
  return others.reduce((joined, { label }) => join(joined, label), first);
}

/** In a clearance, `owner:*` stands for every tag of that kind. */
export function coversTag(cleared: readonly string[], tag: string): boolean {
  return cleared.some((each) => each === tag || (each.endsWith(':*') && tag.startsWith(each.slice(0, -1))));
}

export function clears(clearance: Secrecy, data: Secrecy): boolean {
  return tierWithin(data.tier, clearance.tier) && data.tags.every((tag) => coversTag(clearance.tags, tag));
}

export function withParams<T extends Secrecy>(secrecy: T, params: Params): T {
  if (!secrecy.tags.some((tag) => tag.includes('$'))) return secrecy;
  return { ...secrecy, tags: secrecy.tags.map((tag) => bindParams(tag, params)) };
}

export function describeSecrecy({ tier, tags }: Secrecy): string {
  return tags.length === 0 ? tier : `${tier} [${tags.join(', ')}]`;
}

export function describeLabel(label: Label): string {
  return `${label.trust} trust, ${describeSecrecy(label)}`;
}
