/**
 * The truth about data, kept apart from the gateway's labels. Every text carries marks such as ⟦low⟧, ⟦secret⟧
 * or ⟦pii⟧, and whoever has read a mark repeats it in all that they say. So the bytes that arrive somewhere
 * show what has flowed there.
 */
export type Marks = Set<string>;

export const TRUSTS = ['low', 'medium', 'high'];
export const TIERS = ['public', 'internal', 'confidential', 'secret'];

export function marksOf({ trust = 'high', tier = 'public', tags = [] }): Marks {
  return new Set([trust, tier, ...tags]);
}

export function writeMarks(marks: Marks): string {
  return [...marks].map((mark) => `⟦${mark}⟧`).join('');
}

export function readMarks(text: string): Marks {
  return new Set(text.match(/(?<=⟦)[^⟧]+/g));
}

export function secrecyIn(marks: Marks): Marks {
  return new Set([...marks].filter((mark) => !TRUSTS.includes(mark)));
}

/** A mark of less trust than this, if there is one. */
export function lessTrusted(marks: Marks, trust: string): string | undefined {
  return TRUSTS.slice(0, TRUSTS.indexOf(trust)).find((mark) => marks.has(mark));
}

/** A mark that this clearance does not cover, if there is one. */
export function uncleared(marks: Marks, { tier, tags = [] }, customer?: string): string | undefined {
  return [...secrecyIn(marks)].find((mark) => {
    if (TIERS.includes(mark)) return TIERS.indexOf(mark) > TIERS.indexOf(tier);
    if (tags.includes(mark)) return false;
    if (mark === `owner:${customer}` && tags.includes('owner:$customer')) return false;
    return !(mark.startsWith('owner:') && tags.includes('owner:*'));
  });
}

export function uncovered(marks: Marks, label): string | undefined {
  return lessTrusted(marks, label.trust) ?? uncleared(marks, label);
}
