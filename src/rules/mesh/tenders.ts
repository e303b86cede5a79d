export interface Bid {
  readonly bidder: string;
  readonly amount: number;
}

/** All that decides a tender. Bids stand in the order in which they came. */
export interface Award {
  readonly rule: 'lowest' | 'highest';
  readonly bids: readonly Bid[];
}

export interface Tender extends Award {
  readonly owner: string;
  readonly closesAt: number;
  readonly invited: readonly string[];
  readonly isAwarded?: boolean;
}

/** Of equal bids, the earlier wins. */
export function winnerOf({ rule, bids }: Award): Bid | undefined {
  const sign = rule === 'lowest' ? 1 : -1;
  return bids.toSorted((a, b) => sign * (a.amount - b.amount))[0];
}

export function isClosed({ closesAt, invited, bids }: Tender, now: number): boolean {
  return now >= closesAt || bids.length === invited.length;
}
