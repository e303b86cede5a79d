import type { JsonObject } from '../../wire/json.ts';
import { defused, fenceAround, hasLookAlike, type Speaker } from '../mesh/identity-block.ts';
import { textOfPart } from './message.ts';

/** Agents join parts in their own ways, so an imitation may also be spread over several. */
export function imitatesBlock(parts: readonly JsonObject[]): boolean {
  return hasLookAlike(parts.map((part) => (part.raw === undefined ? textOfPart(part) : '')).join('\n'));
}

/** The identity block as a first part, and the end of its fence as a last. A part that imitates it becomes text. */
export function withIdentityPart(
  speaker: Speaker,
  parts: readonly JsonObject[],
  fence: string,
): JsonObject[] {
  const isSpoofing = imitatesBlock(parts);
  const [opening, closing] = fenceAround(speaker, isSpoofing, fence);
  const harmless = parts.map((part) =>
    isSpoofing && imitatesBlock([part]) ? { text: defused(textOfPart(part)) } : part,
  );
  return [{ text: opening }, ...harmless, { text: closing }];
}
